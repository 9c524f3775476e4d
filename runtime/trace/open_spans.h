/* A thread's stack of open calls and scopes. Every change is recorded, so the reader's stack mirrors it. A signal
 * handler may jump out at any point, so a span is pushed after its record is written and popped before. The reader can
 * then only have one span too many, which the next chunk's depth corrects.
 * Only the owning thread, holding its guard while recording; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/usage.h"

/* Makes room for `count` more, which may move them all. False, with the loss counted, if there is none. */
bool open_spans_reserve(struct thread *thread, size_t count);

/* Opens `span`, which is filled in and lies just above the top. Its first record ends at `record_end`. */
static OS_ALWAYS_INLINE void open_spans_commit_push(struct thread *thread, struct open_span *span,
                                                    struct stream_cursor record_end)
{
    OS_ASSERT(span == thread->top + 1 && span <= thread->last_span);
    stream_commit_cursor(&thread->calls, record_end);
    SIGNAL_FENCE();
    thread->top = span;
}

/* These two write a short record, and apply no filter. False, with nothing changed, if the record does not fit,
 * or if a span would start while a reading is due. */

static OS_ALWAYS_INLINE bool open_spans_push_fast(struct thread *thread, struct open_span *span, uintptr_t function,
                                                  uint64_t ticks)
{
    SIGNAL_FENCE(); /* finishing the span first frees the registers that it took */
    struct stream_writer *calls = &thread->calls;
    struct stream_cursor at = stream_cursor_of(calls);
    if (UNLIKELY(!stream_has_short_room(calls, at)) || UNLIKELY(usage_is_due(thread, ticks)) ||
        UNLIKELY(!record_fits_short_enter(&calls->encoder, ticks, function)))
        return false;
    uint8_t *end = record_put_short_enter(stream_cursor_out(at), &calls->encoder, ticks, function);
    open_spans_commit_push(thread, span, stream_cursor_moved(at, end));
    return true;
}

static OS_ALWAYS_INLINE bool open_spans_pop_fast(struct thread *thread, struct open_span *top, uint64_t ticks)
{
    struct stream_writer *calls = &thread->calls;
    struct stream_cursor at = stream_cursor_of(calls);
    if (UNLIKELY(!stream_has_short_room(calls, at)) || UNLIKELY(!record_fits_short_exit(&calls->encoder, ticks)))
        return false;
    thread->top = top - 1;
    uint8_t *end = record_put_short_exit(stream_cursor_out(at), &calls->encoder, ticks);
    stream_commit_cursor(calls, stream_cursor_moved(at, end));
    return true;
}

/* These two need room reserved. */
void open_spans_push(struct thread *thread, struct open_span span, uint64_t ticks, bool resumed);
void open_spans_push_manual(struct thread *thread, struct text name, struct text args);

/* Ends one span. Those above it stay open. */
void open_spans_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks);

/* Ends every span above `kept`, but for manual ones, which end only when the program says so. */
void open_spans_end_above(struct thread *thread, const struct open_span *kept, enum span_end how);

/* At the start of a stream: records again the spans that were open, or forgets them. */
void open_spans_carry_over(struct thread *thread, uint32_t depth);
