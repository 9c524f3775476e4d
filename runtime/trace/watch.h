/* The calls that --only and --keep-slow name. Under the latter, the records of such a call are held back until it
 * is known whether it is slow.
 * Only the owning thread, inside an event that is recording; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/thread.h"

void watch_begin(struct thread *thread, uint64_t ticks);

/* For the chunk that an undecided call has filled the slot with. If it is not held back, the call is kept. */
bool watch_holds_back(struct thread *thread, const struct block_header *chunk);

/* Keeps the call, if there is one, however short it turns out. */
void watch_keep(struct thread *thread);

/* True if the call is to be dropped. The slot then has the chunk that it began in. */
bool watch_end(struct thread *thread, uint64_t ticks);
