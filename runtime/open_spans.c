#include "runtime/open_spans.h"

#include "os/memory.h"
#include "os/quiet.h"
#include "runtime/notes.h"

/* A program that never ends its manual spans would make every return below them cost more than the last. */
enum { MAX_SPANS_ABOVE = 64 };

bool open_spans_reserve(struct thread *thread, size_t count)
{
    if (LIKELY(count <= (size_t)(thread->last_span - thread->top)))
        return true;
    size_t depth = open_spans_depth(thread);
    size_t capacity = (size_t)(thread->last_span - thread->spans) + 1;
    size_t larger = capacity;
    while (larger <= depth + count)
        larger *= 2;
    os_quiet_begin();
    struct open_span *moved =
        larger <= MAX_CALL_DEPTH ? os_remap(thread->spans, capacity * sizeof *moved, larger * sizeof *moved) : NULL;
    if (moved) {
        thread->spans = moved;
        thread->top = moved + depth;
        thread->last_span = moved + larger - 1;
    } else {
        image_count_loss(LOSS_CALLS_TOO_DEEP);
    }
    os_quiet_end();
    return moved != NULL;
}

static void push_recorded(struct thread *thread, const uint8_t *record_end, struct open_span span)
{
    if (span.kind != OPEN_FIBER)
        image_note_condition(CONDITION_HAS_SPANS);
    stream_commit(thread, record_end);
    thread->top[1] = span;
    SIGNAL_FENCE();
    thread->top++;
}

void open_spans_push(struct thread *thread, struct open_span span, uint64_t ticks, bool resumed)
{
    if (span.kind != OPEN_SCOPE) {
        uint8_t *out = stream_reserve(thread, RECORD_ROOM);
        push_recorded(thread, record_put_enter(out, &thread->coder, ticks, span.id, resumed), span);
        return;
    }
    /* A scope that a longjmp left may not have been noticed yet, and its name may be gone. */
    struct text name = notes_bounded_string(!resumed || os_is_readable(span.id) ? (const char *)span.id : NULL);
    uint8_t *out = stream_reserve(thread, RECORD_ROOM + name.length);
    push_recorded(thread, record_put_begin(out, &thread->coder, ticks, name, (struct text){"", 0}, resumed), span);
}

static struct open_span manual_span_over(const struct open_span *below)
{
    return (struct open_span){
        .return_address = below->return_address, .sp = below->sp, .cfa = below->cfa, .kind = OPEN_MANUAL};
}

void open_spans_push_manual(struct thread *thread, struct text name, struct text args)
{
    uint8_t *out = stream_reserve(thread, RECORD_ROOM + name.length + args.length);
    push_recorded(thread, record_put_begin(out, &thread->coder, stream_now(thread), name, args, false),
                  manual_span_over(thread->top));
}

static void remove_span(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks)
{
    uint8_t *out = stream_reserve(thread, RECORD_ROOM);
    uint32_t above = (uint32_t)(thread->top - span);
    uint32_t index = (uint32_t)(span - thread->spans);
    if (index == thread->fiber_index)
        thread->fiber_id = thread->fiber_index = 0;
    else if (index < thread->fiber_index)
        thread->fiber_index--;
    for (; span < thread->top; span++)
        *span = span[1].kind == OPEN_MANUAL ? manual_span_over(span - 1) : span[1];
    thread->top--;
    SIGNAL_FENCE();
    stream_commit(thread, record_put_end(out, &thread->coder, ticks, how, above));
}

void open_spans_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks)
{
    while (thread->top - span > MAX_SPANS_ABOVE)
        remove_span(thread, thread->top, SPAN_UNWOUND, ticks);
    remove_span(thread, span, how, ticks);
}

void open_spans_end_above(struct thread *thread, const struct open_span *kept, enum span_end how)
{
    if (thread->top <= kept)
        return;
    uint64_t now = stream_now(thread);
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
            thread->fiber_index = open_spans_depth(thread);
            thread->fiber_id = fiber_id;
        }
    }
}
