/* Time and allocation per traced function or scope. A visitor for a replay, so that others can feed it a part. */
#pragma once

#include "tool/replay/query.h"
#include "tool/replay/replay.h"
#include "tool/report/durations.h"
#include "tool/report/estimate.h"

struct function_stats {
    const char *name;
    const struct label *label; /* NULL for the spans whose names could not be kept */
    uint64_t calls;
    uint64_t total_ns; /* time in a recursive call counts once */
    uint64_t self_ns;
    struct durations durations;
    struct tally allocated; /* by it and its callees */
};

/* One call, as it ends. A fiber's call is one for each time that it ran. */
struct finished_call {
    const struct label *label;
    const struct recorded_thread *thread;
    uint64_t start_ns, total_ns;
    struct tally allocated;
    enum span_end how;
};

struct call_profile {
    GPtrArray *functions; /* of struct function_stats by label id, with gaps */
    struct tally allocated;
    uint64_t suspensions;

    /* Optional. */
    void (*on_call)(void *context, const struct finished_call *call);
    void *context;

    const struct query *query;
    bool has_window;
    struct call_stack *stacks;
    guint stack_count;
};

/* Of the query, the thread filter applies, and the window to when a call begins. */
struct call_profile *call_profile_new(const struct capture *capture, const struct query *query);
void call_profile_free(struct call_profile *profile);
struct visitor call_profile_visitor(struct call_profile *profile);
/* The same, for a replay that is given it as it is. It takes calls in runs where it can. */
struct visitor call_profile_fast_visitor(struct call_profile *profile);

/* The functions that were called, with the most total time first. The profiler's own stalls are among them. */
GPtrArray *call_profile_rows(const struct call_profile *profile);
