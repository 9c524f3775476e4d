/* The functions of spall_native_auto.h. */
#include <spall_native_auto.h>

#include "os/critical.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/requests.h"
#include "runtime/output/image_file.h"
#include "runtime/output/notes.h"
#include "runtime/trace/filters.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/nesting.h"

enum { MIN_BUFFER_SIZE = 512 };

bool spall_auto_init(const char *path)
{
    return path && path[0] && request_open(path);
}

void spall_auto_quit(void)
{
    request_close();
}

static struct thread *begin_change(struct cpu_frame from)
{
    lifecycle_initialise(0);
    return guard_enter(from);
}

bool spall_auto_thread_init(uint32_t thread_id, size_t buffer_size)
{
    struct thread *thread = buffer_size >= MIN_BUFFER_SIZE ? begin_change(CPU_CALLER_FRAME()) : NULL;
    if (!thread)
        return false;
    bool is_first = !thread->has_given_id;
    if (is_first) {
        /* After spall_auto_thread_quit, a new id makes it a new thread in the capture. */
        if (thread->skips_calls && thread->top == thread->spans && thread->given_id != thread_id)
            thread->stream = 0;
        thread->given_id = thread_id;
        thread->has_given_id = true;
        thread->skips_calls = false;
        if (guard_join_recording(thread))
            thread->calls.buffer.header->thread_id = thread->samples->buffer.header->thread_id = thread_id;
    }
    guard_leave(thread);
    return is_first;
}

void spall_auto_thread_quit(void)
{
    struct thread *thread = begin_change(CPU_CALLER_FRAME());
    if (!thread)
        return;
    if (thread->stream && guard_join_recording(thread))
        for (uint64_t now = usage_event_time(thread); thread->top > thread->spans;)
            open_spans_end(thread, thread->top, SPAN_RETURNED, now);
    thread->skips_calls = true;
    thread->manual_depth = 0;
    thread->has_given_id = false;
    guard_leave(thread);
}

void spall_auto_set_thread_instrumenting(bool is_on)
{
    struct thread *thread = begin_change(CPU_CALLER_FRAME());
    if (thread) {
        thread->skips_calls = !is_on;
        guard_leave(thread);
    }
}

static struct thread *begin_in_place(struct cpu_frame from)
{
    struct thread *thread = lifecycle_initialise_and_enter(from);
    if (thread && thread->top->sp) {
        struct walk walk;
        walk_start(&walk, from, &thread->readable);
        nesting_repair(thread, &walk);
    }
    return thread;
}

static struct text given_text(const char *data, signed long length)
{
    return length < 0 ? notes_bounded_string(data) : notes_bounded_text(data, (size_t)length);
}

/* Remembers which manual spans the filters left out, so that their ends close no other span. Past the depth limit none
 * is left out. */
static bool hides_next(struct thread *thread, struct text name)
{
    uint32_t depth = thread->manual_depth;
    if (depth >= MAX_HIDDEN_MANUAL_SPANS)
        return filters_await_watched(thread);
    bool is_hidden =
        thread->is_paused || (filters.are_on && !filters_admit(thread, &(struct open_span){.kind = OPEN_MANUAL}, name));
    uint64_t *word = &thread->hidden_manual_spans[depth / 64];
    *word = (*word & ~(UINT64_C(1) << depth % 64)) | (uint64_t)is_hidden << depth % 64;
    return is_hidden;
}

static bool ends_hidden(struct thread *thread)
{
    if (thread->manual_depth == 0)
        return false;
    uint32_t depth = --thread->manual_depth;
    return depth < MAX_HIDDEN_MANUAL_SPANS && (thread->hidden_manual_spans[depth / 64] >> depth % 64 & 1);
}

/* These succeed while nothing is recorded too: a full disk must not send the program down its error path. */

bool spall_auto_buffer_begin(const char *name, signed long name_length, const char *args, signed long args_length)
{
    struct thread *thread = begin_in_place(CPU_CALLER_FRAME());
    if (!thread)
        return true;
    struct text shown = given_text(name, name_length);
    if (!hides_next(thread, shown) && open_spans_reserve(thread, 1))
        open_spans_push_manual(thread, shown, given_text(args, args_length));
    thread->manual_depth++;
    guard_leave(thread);
    return true;
}

bool spall_auto_buffer_end(void)
{
    struct thread *thread = begin_in_place(CPU_CALLER_FRAME());
    if (!thread)
        return true;
    struct open_span *span = ends_hidden(thread) ? thread->spans : thread->top;
    while (span > thread->spans && span->kind != OPEN_MANUAL)
        span--;
    if (span > thread->spans)
        open_spans_end(thread, span, SPAN_RETURNED, usage_event_time(thread));
    guard_leave(thread);
    return true;
}

bool spall_auto_buffer_flush(void)
{
    struct thread *thread = lifecycle_initialise_and_enter(CPU_CALLER_FRAME());
    if (thread) {
        image_file_sync_buffer(thread->serial, &thread->calls.buffer);
        image_file_sync_buffer(thread->serial, &thread->samples->buffer);
        guard_leave(thread);
    }
    return true;
}
