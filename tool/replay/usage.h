/* What a thread did between two readings of its CPU time, page faults and context switches, and how much of that can be
 * charged to a part of the stretch. Time that lies in a span and in no such stretch was spent computing, if
 * usage_is_known holds. */
#pragma once

#include "format/record.h"
#include "tool/capture/capture.h"
#include "tool/capture/readings.h"

/* No page fault is quicker, which limits how many can lie in a short time. */
enum { MIN_FAULT_NS = 500 };

struct usage {
    /* The thread had no event between gap_ns and to_ns. That gap is nearly all of a long stretch. */
    uint64_t from_ns, gap_ns, to_ns;
    struct usage_record counts;
};

enum wait_cause { WAIT_BLOCKED = 1, WAIT_PREEMPTED = 2, WAIT_PAGED = 4 };

/* A thread was off the processor between two of its events. Only the length of a wait is known, not its place in the
 * gap between them, so it is put at the gap's end. */
struct wait {
    uint64_t gap_ns, begin_ns, end_ns;
    unsigned causes; /* enum wait_cause */
};

struct bounds {
    uint64_t least, most;
};

/* What the thread did in one call. A zeroed struct is a call that only computed. */
struct call_usage {
    struct bounds wait_ns, faults; /* without the profiler's own waits */
    uint64_t own_ns;               /* at least this long was the profiler's work */
    unsigned causes;
};

bool usage_is_known(const struct process *process);

/* False unless the gap surely has a wait that is worth showing. */
bool usage_find_wait(const struct usage *usage, struct wait *wait);

/* Adds the part of `usage` that lies in `span`, which runs between two events of its thread. If the caller knows that
 * the rest has room for no more than `faults_outside`, it says so; otherwise that is UINT64_MAX. */
void usage_charge(const struct usage *usage, struct period span, uint64_t faults_outside, struct call_usage *call);

/* Such as "blocked". */
const char *wait_causes_text(unsigned causes);
