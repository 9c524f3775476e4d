/* Finds which clock another tool's trace was timed with, and so where its events lie in a capture. */
#pragma once

#include "tool/capture/clock_map.h"
#include "tool/capture/process.h"
#include "tool/export/spall_reader.h"

enum clock_kind { CLOCK_KIND_COUNTER, CLOCK_KIND_MONOTONIC, CLOCK_KIND_RAW, CLOCK_KIND_REALTIME, CLOCK_KINDS };
extern const char *const clock_kind_names[CLOCK_KINDS + 1];

struct foreign_clock {
    const struct process *process; /* NULL to use the file's own unit, counted from its first event */
    enum clock_kind kind;
    double ns_per_tick;
    uint64_t first_tick;
    struct clock_segment recent;
};

/* Whether, by this kind of clock, all the file's events happened while the process ran. */
bool foreign_clock_fit(struct foreign_clock *clock, const struct spall_file *file, const struct process *process,
                       enum clock_kind kind);

/* Converts the trace's ticks to nanoseconds since the recording began. */
uint64_t foreign_clock_ns(struct foreign_clock *clock, uint64_t ticks);
