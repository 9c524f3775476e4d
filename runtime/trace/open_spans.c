#include "runtime/trace/open_spans.h"

#include "os/assert.h"
#include "os/critical.h"
#include "os/memory.h"
#include "runtime/output/notes.h"
#include "runtime/trace/span_filter.h"
#include "runtime/trace/span_recall.h"

/* Without a limit, manual spans that are never ended would make every return below them slower. */
enum { MAX_SPANS_ABOVE = 64 };

bool open_spans_reserve(struct thread *thread, size_t count)
{
    if (LIKELY(count <= (size_t)(thread->last_span - thread->top)))
        return true;
    size_t depth = thread_span_depth(thread);
    size_t capacity = (size_t)(thread->last_span - thread->spans) + 1;
    size_t larger = capacity;
    while (larger <= depth + count)
        larger *= 2;
    os_critical_enter();
    struct open_span *mapped = thread->spans == thread->first_spans ? NULL : thread->spans;
    struct open_span *moved =
        larger <= MAX_CALL_DEPTH ? os_remap(mapped, capacity * sizeof *moved, larger * sizeof *moved) : NULL;
    if (moved && !mapped)
        memcpy(moved, thread->first_spans, sizeof thread->first_spans);
    if (moved) {
        thread->spans = moved;
        thread->top = moved + depth;
        thread->last_span = moved + larger - 1;
    } else {
        image_count_loss(LOSS_CALLS_TOO_DEEP);
    }
    os_critical_leave();
    return moved != NULL;
}

static uint8_t *begin_push(struct thread *thread, struct open_span *span, size_t room, uint64_t ticks, bool resumed)
{
    uint8_t *out = stream_reserve(&thread->calls, RECORD_ROOM + room);
    if (filters.are_on)
        span_filter_begin(thread, span, ticks, resumed);
    return out;
}

static void finish_push(struct thread *thread, const uint8_t *record_end, const struct open_span *span)
{
    OS_ASSERT(thread->top < thread->last_span);
    if (span->kind != OPEN_FIBER)
        image_note_condition(CONDITION_HAS_SPANS);
    thread->top[1] = *span;
    open_spans_commit_push(thread, thread->top + 1, stream_cursor_moved(stream_cursor_of(&thread->calls), record_end));
}

void open_spans_push(struct thread *thread, struct open_span span, uint64_t ticks, bool resumed)
{
    struct record_state *encoder = &thread->calls.encoder;
    if (span.kind != OPEN_SCOPE) {
        uint8_t *out = begin_push(thread, &span, 0, ticks, resumed);
        finish_push(thread, record_put_enter(out, encoder, ticks, span.id, resumed), &span);
        return;
    }
    struct text name = notes_bounded_string(resumed ? span_name_if_readable(&span) : (const char *)span.id);
    uint8_t *out = begin_push(thread, &span, name.length, ticks, resumed);
    finish_push(thread, record_put_begin(out, encoder, ticks, name, (struct text){"", 0}, resumed), &span);
}

static void place_over(struct open_span *manual, const struct open_span *below)
{
    manual->return_address = below->return_address;
    manual->sp = below->sp;
    manual->cfa = below->cfa;
}

void open_spans_push_manual(struct thread *thread, struct text name, struct text args)
{
    struct open_span span = {.kind = OPEN_MANUAL};
    place_over(&span, thread->top);
    char(*names)[NAME_CAPACITY] = span_recall_is_needed() && thread->manual_depth < MAX_RECALLED_MANUAL_SPANS
                                      ? os_map_once(&thread->manual_names, MAX_RECALLED_MANUAL_SPANS * sizeof *names)
                                      : NULL;
    if (names) {
        char *kept = names[thread->manual_depth];
        size_t length = name.length < NAME_CAPACITY ? name.length : NAME_CAPACITY - 1;
        *(char *)mempcpy(kept, name.data, length) = '\0';
        span.id = (uintptr_t)kept;
    }
    uint64_t now = usage_start_time(thread);
    uint8_t *out = begin_push(thread, &span, name.length + args.length, now, false);
    finish_push(thread, record_put_begin(out, &thread->calls.encoder, now, name, args, false), &span);
}

static void pop_span(struct thread *thread, struct open_span *span)
{
    OS_ASSERT(span > thread->spans && span <= thread->top);
    uint32_t index = (uint32_t)(span - thread->spans);
    if (index == thread->fiber_index)
        thread->fiber_id = thread->fiber_index = 0;
    else if (index < thread->fiber_index)
        thread->fiber_index--;
    for (; span < thread->top; span++) {
        *span = span[1];
        if (span->kind == OPEN_MANUAL)
            place_over(span, span - 1);
    }
    thread->top--;
    SIGNAL_FENCE();
}

static void remove_span(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks)
{
    bool is_slow_call = false;
    if (filters.are_on) {
        /* Its exit hook may have been turned off, so all that is known is that it ran until the last record. */
        if (how == SPAN_UNWOUND && filters_leave_out(span->filtering.function))
            how = SPAN_CUT, ticks = thread->calls.encoder.ticks;
        if (span_filter_end(thread, span, how, ticks)) {
            pop_span(thread, span);
            stream_rewind(&thread->calls, &span->filtering.before);
            return;
        }
        is_slow_call = span->filtering.is_watched && filters.wanted.slow_ns;
    }
    uint8_t *out = stream_reserve(&thread->calls, RECORD_ROOM);
    uint32_t above = (uint32_t)(thread->top - span);
    pop_span(thread, span);
    stream_commit(&thread->calls, record_put_end(out, &thread->calls.encoder, ticks, how, above));
    /* Otherwise its end would be held in memory with the next call's records, and lost if the process is killed. */
    if (is_slow_call) {
        usage_read(thread);
        stream_drain(&thread->calls);
    }
}

void open_spans_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks)
{
    while (thread->top - span > MAX_SPANS_ABOVE)
        remove_span(thread, thread->top, SPAN_UNWOUND, ticks);
    /* Nothing outside a watched span is recorded. */
    while (thread->top > span && filters.are_on && span->filtering.is_watched)
        remove_span(thread, thread->top, SPAN_CUT, ticks);
    remove_span(thread, span, how, ticks);
}

void open_spans_end_above(struct thread *thread, const struct open_span *kept, enum span_end how)
{
    if (thread->top <= kept)
        return;
    uint64_t now = usage_event_time(thread);
    for (struct open_span *span = thread->top; span > kept; span--)
        if (span->kind != OPEN_MANUAL)
            open_spans_end(thread, span, how, now);
}

void open_spans_carry_over(struct thread *thread, uint32_t depth)
{
    uintptr_t fiber_id = thread->fiber_id;
    thread->fiber_id = thread->fiber_index = 0;
    uint64_t now = stream_now(thread);
    for (uint32_t index = 1; index <= depth; index++) {
        struct open_span span = thread->spans[index];
        /* A manual span's name was not kept. */
        if (span.kind != OPEN_MANUAL)
            open_spans_push(thread, span, now, true);
        if (span.kind == OPEN_FIBER) {
            thread->fiber_index = thread_span_depth(thread);
            thread->fiber_id = fiber_id;
        }
    }
    thread->watch.is_inherited = thread->watch.is_open;
}
