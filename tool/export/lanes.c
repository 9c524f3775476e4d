#include "tool/export/lanes.h"

#include "tool/replay/pair_map.h"

#define SHARED_PID 0

enum sharing { NO_SHARING, WITHIN_PROCESSES, ACROSS_PROCESSES };

struct occupancy {
    const struct process *process;
    uint64_t until_ns;
    bool is_reserved;
};

struct assignment {
    struct lanes *lanes;
    GArray *occupancy;
    struct pair_map used_ids;
};

static int compare_starts(const void *first, const void *second)
{
    const struct recorded_thread *a = *(const struct recorded_thread *const *)first;
    const struct recorded_thread *b = *(const struct recorded_thread *const *)second;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static uint32_t add_lane(struct assignment *assignment, struct lane lane, struct occupancy occupancy)
{
    /* A program may give two threads one id, and the kernel reuses its own. */
    for (uint32_t step = REPEATED_ID_STEP; pair_map_put(&assignment->used_ids, lane.pid, lane.tid, assignment);
         step = 1)
        lane.tid += step == 1 ? assignment->lanes->lanes->len : step;
    g_array_append_val(assignment->lanes->lanes, lane);
    g_array_append_val(assignment->occupancy, occupancy);
    return assignment->lanes->lanes->len - 1;
}

static uint32_t reuse_lane(struct assignment *assignment, const struct recorded_thread *thread, enum sharing sharing)
{
    for (guint i = 0; sharing != NO_SHARING && i < assignment->occupancy->len; i++) {
        struct occupancy *occupancy = &g_array_index(assignment->occupancy, struct occupancy, i);
        if (!occupancy->is_reserved && occupancy->until_ns < thread->start_ns &&
            (sharing == ACROSS_PROCESSES || occupancy->process == thread->process)) {
            occupancy->until_ns = thread->end_ns;
            g_array_index(assignment->lanes->lanes, struct lane, i).thread_name = "threads, one after another";
            return i;
        }
    }
    return NO_LANE;
}

static uint32_t place(struct assignment *assignment, const struct recorded_thread *thread, enum sharing sharing,
                      uint32_t max_lanes)
{
    struct lanes *lanes = assignment->lanes;
    const struct process *process = thread->process;
    uint32_t index = reuse_lane(assignment, thread, sharing);
    if (index != NO_LANE)
        return index;
    if (lanes->lanes->len + (sharing == ACROSS_PROCESSES) < max_lanes) {
        struct lane lane = {process->shown_pid, thread->tid, process->name, thread->name};
        if (sharing == ACROSS_PROCESSES && process->capture && process->capture->processes->len > 1)
            lane = (struct lane){SHARED_PID, thread->tid, "all processes", process->name};
        bool is_main = sharing == WITHIN_PROCESSES && thread->tid == process->pid;
        return add_lane(assignment, lane, (struct occupancy){process, thread->end_ns, is_main});
    }
    if (lanes->overflow == NO_LANE) {
        struct lane lane = g_array_index(lanes->lanes, struct lane, 0);
        lane.thread_name = "other threads (allocations only)";
        lanes->overflow = add_lane(assignment, lane, (struct occupancy){.is_reserved = true});
    }
    lanes->overflow_threads++;
    return lanes->overflow;
}

void lanes_assign(struct lanes *lanes, GPtrArray *by_index, uint32_t max_lanes)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_copy(by_index, NULL, NULL);
    g_ptr_array_set_free_func(threads, NULL);
    g_ptr_array_sort(threads, compare_starts);
    for (enum sharing sharing = NO_SHARING;; sharing++) {
        *lanes = (struct lanes){g_array_new(FALSE, FALSE, sizeof(struct lane)), g_new(uint32_t, threads->len), NO_LANE,
                                .are_shared = sharing != NO_SHARING};
        struct assignment assignment = {lanes, g_array_new(FALSE, FALSE, sizeof(struct occupancy)), {0}};
        EACH_POINTER (struct recorded_thread, thread, threads)
            lanes->of_thread[thread->index] =
                thread->has_events ? place(&assignment, thread, sharing, max_lanes) : NO_LANE;
        g_array_unref(assignment.occupancy);
        pair_map_clear(&assignment.used_ids, NULL);
        if (lanes->overflow == NO_LANE || sharing == ACROSS_PROCESSES)
            return;
        lanes_clear(lanes);
    }
}

void lanes_clear(struct lanes *lanes)
{
    g_array_unref(lanes->lanes);
    g_free(lanes->of_thread);
}
