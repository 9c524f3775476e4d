/* Tells waiting from working. While a thread is in a span, its events take a reading of its CPU time, page faults and
 * context switches: after a long gap, and otherwise once in each period. So no span begins more than a period after a
 * reading, which limits how much of what happened before it could be mistaken for its own. A stretch between two
 * readings is recorded only if the thread did more than compute in it.
 * Only the owning thread, holding its guard while recording; no allocation; signal-safe. Each function may write a
 * record, so call it before stream_reserve. */
#pragma once

#include "runtime/trace/stream.h"

/* Takes a reading now. */
void usage_read(struct thread *thread);

/* Takes one if it is due at `now`. */
void usage_poll_slow(struct thread *thread, uint64_t now);

static OS_ALWAYS_INLINE bool usage_is_due(const struct thread *thread, uint64_t now)
{
    return now >= thread->usage.due_ticks;
}

static OS_ALWAYS_INLINE bool usage_may_be_due(const struct thread *thread, uint64_t now)
{
    return usage_is_due(thread, now) || now - thread->calls.encoder.ticks >= thread->usage.long_gap_ticks;
}

/* The time for the record of any event but the start of a span. */
static OS_ALWAYS_INLINE uint64_t usage_event_time(struct thread *thread)
{
    uint64_t now = stream_now(thread);
    if (thread->top != thread->spans && UNLIKELY(usage_may_be_due(thread, now)))
        usage_poll_slow(thread, now);
    return now;
}

uint64_t usage_start_time_slow(struct thread *thread, uint64_t now);

/* The time for the start of a span, which is after any reading, so that the span does not pay for it. */
static OS_ALWAYS_INLINE uint64_t usage_start_time(struct thread *thread)
{
    uint64_t now = stream_now(thread);
    return UNLIKELY(usage_may_be_due(thread, now)) ? usage_start_time_slow(thread, now) : now;
}
