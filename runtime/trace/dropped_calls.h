/* Counts the calls that --keep-slow drops, with a histogram of their durations for each function or scope, and picks a
 * typical one to be kept as an example.
 * Only the owning thread, holding its guard, unless a function says otherwise; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/thread.h"

/* Call when the thread starts a stream. */
void dropped_calls_reset(struct thread *thread);

/* Counts the watched call `span`, which ends at `ticks`. True if its records are to stay, as an example. */
bool dropped_calls_add(struct thread *thread, const struct open_span *span, uint64_t ticks, bool has_returned);

/* Writes what has been counted since the last write. Any thread may call it. */
void dropped_calls_write(struct thread *thread);
