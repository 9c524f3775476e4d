/* A process's readings of the gauges: adding those that `run` took from outside, and finding where there are none. */
#pragma once

#include "tool/capture/capture.h"

/* A stretch of time, with both ends included. */
struct period {
    uint64_t from_ns, to_ns;
};

/* Reads the file of `run`'s readings, and adds them to the processes. Their endings must be known, and their times
 * must still be CLOCK_MONOTONIC. */
void readings_add_outside(struct capture *capture);

/* Writes those readings into the copy of the capture at `folder`. On failure errno has the cause. */
bool readings_copy_outside(const struct capture *capture, const char *folder);

/* The periods, in order, in which a gauge is unknown because its latest reading is too old. Each ends at the next
 * reading, or at the end of the process. There are none before the first reading. */
GArray *readings_find_gaps(const struct process *process, enum gauge gauge);

/* Orders two struct gauge_reading by time. */
int readings_compare(const void *first, const void *second);
