/* Assigns each thread a lane, which is a row of the timeline. Call it after a replay, which finds when each thread
 * ended. */
#pragma once

#include "tool/capture/capture.h"

#define NO_LANE UINT32_MAX

struct lane {
    uint32_t pid, tid; /* a unique pair */
    const char *process_name, *thread_name;
};

struct lanes {
    GArray *lanes;
    uint32_t *of_thread; /* by thread index; NO_LANE for one that has no events */
    /* The lane shared by the threads for which no lane was left, or NO_LANE. Their spans would not nest, so it shows
     * only allocations. */
    uint32_t overflow;
    uint32_t overflow_threads;
    bool are_shared; /* some lanes hold several threads that never ran at the same time */
};

void lanes_assign(struct lanes *lanes, GPtrArray *threads, uint32_t max_lanes);
void lanes_clear(struct lanes *lanes);
