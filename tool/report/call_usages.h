/* Finds out whether some given calls computed, waited or took page faults. Feed it the events of a whole replay. */
#pragma once

#include "tool/report/call_profile.h"

/* How a call's time was spent. The three times add up to its duration. */
struct time_spent {
    bool is_known;
    uint64_t cpu_ns, wait_ns, profiler_ns;
    unsigned causes; /* of the wait: enum wait_cause */
    struct bounds waited, faults;
    /* Whether the bounds are close enough for cpu_ns and wait_ns, and for page_faults, to be given. */
    bool has_times, has_faults;
    uint64_t page_faults;
};

/* Such as "blocked 5.06 ms, computed 310 us, 96 page faults". It must be known. Returns a new string. */
char *time_spent_describe(const struct time_spent *spent, uint64_t total_ns);

struct call_usages *call_usages_new(const struct capture *capture);
/* Calls must be added in order of start, before the replay. `spent` is set by call_usages_finish. */
void call_usages_add(struct call_usages *usages, const struct finished_call *call, struct time_spent *spent);

/* For each begin and end of a span. */
void call_usages_take_event(struct call_usages *usages, const struct recorded_thread *thread, uint64_t time_ns);
void call_usages_take_stall(struct call_usages *usages, const struct recorded_thread *thread, uint64_t begin_ns,
                            uint64_t end_ns);
void call_usages_take_usage(struct call_usages *usages, const struct recorded_thread *thread,
                            const struct usage *usage);

/* Also frees `usages`. */
void call_usages_finish(struct call_usages *usages);
