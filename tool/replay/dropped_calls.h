/* Reads what the library counted of the calls that --keep-slow dropped. */
#pragma once

#include "tool/replay/names.h"

/* A stretch of one thread's dropped calls of one function or scope. */
struct dropped_calls {
    const struct recorded_thread *thread;
    const struct label *label;
    uint64_t first_ns, last_ns; /* when the first and the last of them began */
    uint64_t calls, total_ns, max_ns;
    double ns_per_tick;
    uint32_t bucket_count;
    const uint8_t *buckets;
};

/* Returns an array of struct dropped_calls. */
GArray *dropped_calls_list(const struct capture *capture, struct names *names);

/* How many of the calls are in a bucket, and their duration to within 0.4%. */
uint32_t dropped_calls_bucket(const struct dropped_calls *dropped, uint32_t index, uint64_t *duration_ns);

/* How many calls the process dropped, but had not written the durations of. */
uint64_t dropped_calls_missing(const struct process *process);

/* An example is a dropped call whose records were kept, to show a typical call. Returns the ticks of the first record
 * of each of the thread's examples, in order: an array of uint64_t, or NULL if it has none. */
GArray *dropped_calls_examples(const struct recorded_thread *thread);
