#include "tool/capture/stable_time.h"

#include "tool/capture/clock_map.h"

/* A thread may have read the clock for an event that it has yet to commit. */
#define COMMIT_LAG_NS 1000000000
/* More than the longest that a process goes on sampling without writing an anchor for its clock. */
#define ANCHOR_REACH_NS 300000000

static bool retreat_from(uint64_t *edge_ns, uint64_t first_ns, uint64_t last_ns)
{
    bool is_inside = *edge_ns > first_ns && *edge_ns <= last_ns;
    *edge_ns = is_inside ? first_ns : *edge_ns;
    return is_inside;
}

/* The times on the last line of a clock map will still move a little. Its samples are all near one of its ends. */
static bool retreat_from_last_line(uint64_t *edge_ns, const struct process *process)
{
    uint64_t start_ns = capture_time(process->capture, clock_map_stable_ns(process->clock));
    uint64_t near_end_ns = MAX(start_ns + ANCHOR_REACH_NS, process->end_ns) - ANCHOR_REACH_NS;
    return retreat_from(edge_ns, near_end_ns, process->end_ns + ANCHOR_REACH_NS) ||
           retreat_from(edge_ns, start_ns, start_ns + ANCHOR_REACH_NS);
}

uint64_t capture_stable_ns(const struct capture *capture)
{
    uint64_t edge_ns = MAX(capture_time(capture, capture->opened_ns), COMMIT_LAG_NS) - COMMIT_LAG_NS;
    bool is_running = false;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        EACH_POINTER (struct process, process, capture->processes) {
            is_running |= process->ending == ENDING_RUNNING;
            has_moved |= process->ending == ENDING_RUNNING && retreat_from_last_line(&edge_ns, process);
        }
    }
    return is_running ? edge_ns : capture_duration(capture);
}
