/* Tracks the watched call: one that --only or --keep-slow names. Under --keep-slow its records are held in memory until
 * it is known to be slow.
 * Only the owning thread, holding its guard while recording; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/thread.h"

void watch_begin(struct thread *thread, uint64_t ticks);

/* Call with each chunk that an undecided call fills. False means that the call is kept, and the chunk must be
 * written. */
bool watch_holds_back(struct thread *thread, const struct block_header *chunk);

/* Keeps the call, if there is one, however short it turns out. */
void watch_keep(struct thread *thread);

/* True if the call is to be dropped. The buffer then holds the chunk that it began in. */
bool watch_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks);
