/* The in-memory profile of spall_alloc.h: each thread keeps its own samples, and a fetch merges them.
 * Any thread; memory from mmap only; not signal-safe, but for profile_rate and profile_count_dropped. */
#pragma once

#include <spall_alloc.h>

#include "format/record.h"
#include "runtime/trace/thread.h"

/* The type of an untagged block of a custom allocator. It reads "unknown", and its address says not to infer one. */
extern const char profile_untagged_custom[];

/* A rate of 0 by calls while the profile is stopped. */
struct rate profile_rate(void);

/* Copies a sample, whose probability is at the profile's rate. The thread holds its guard. */
void profile_add(struct thread *thread, const struct sample_record *sample);
void profile_count_dropped(void);

/* Runs `visit` on the results of the last fetch, which stay valid meanwhile. Needs a critical section. */
void profile_with_fetched(void (*visit)(const spall_alloc_t *allocs, size_t count));
