#include "tool/capture/stable_time.h"

#include "tool/capture/clock_map.h"

/* A thread may have read the clock for an event that it has yet to commit. */
#define COMMIT_LAG_NS 1000000000
/* Longer than any process keeps sampling without writing a clock anchor (see clock_map.h). */
#define ANCHOR_REACH_NS 300000000

static bool move_before(uint64_t *edge_ns, uint64_t first_ns, uint64_t last_ns)
{
    bool is_inside = *edge_ns > first_ns && *edge_ns <= last_ns;
    *edge_ns = is_inside ? first_ns : *edge_ns;
    return is_inside;
}

/* Times in the last segment of a clock map can still change slightly. That segment's samples all lie near its two ends,
 * so move the edge before those parts. */
static bool move_before_last_segment(uint64_t *edge_ns, const struct process *process)
{
    uint64_t start_ns = capture_time(process->capture, clock_map_stable_ns(process->clock));
    uint64_t near_end_ns = MAX(start_ns + ANCHOR_REACH_NS, process->last_written_ns) - ANCHOR_REACH_NS;
    return move_before(edge_ns, near_end_ns, process->last_written_ns + ANCHOR_REACH_NS) ||
           move_before(edge_ns, start_ns, start_ns + ANCHOR_REACH_NS);
}

uint64_t capture_stable_ns(const struct capture *capture)
{
    uint64_t edge_ns = MAX(capture_time(capture, capture->opened_ns), COMMIT_LAG_NS) - COMMIT_LAG_NS;
    bool is_running = false;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        EACH_POINTER (struct process, process, capture->processes) {
            is_running |= process->ending == ENDING_RUNNING;
            has_moved |= process->ending == ENDING_RUNNING && move_before_last_segment(&edge_ns, process);
        }
    }
    return is_running ? edge_ns : capture_duration(capture);
}
