/* Time and allocations per traced function or scope. It is a replay visitor, so a caller can also feed it just some of
 * the events. */
#pragma once

#include "tool/replay/query.h"
#include "tool/replay/replay.h"
#include "tool/report/durations.h"
#include "tool/report/estimate.h"

struct function_stats {
    const char *name;
    const struct label *label; /* NULL for the spans past the limit on distinct names */
    uint64_t calls;
    uint64_t total_ns; /* time in a recursive call counts once */
    uint64_t self_ns;
    struct durations durations;
    struct tally allocated; /* by it and its callees */
};

/* A call that has ended. A fiber's call is reported once for each time that it ran. */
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

/* Uses the query's thread filter and window. A call is in the window if it begins there. */
struct call_profile *call_profile_new(const struct capture *capture, const struct query *query);
void call_profile_free(struct call_profile *profile);
struct visitor call_profile_visitor(struct call_profile *profile);
/* A faster visitor that takes whole calls in runs. It must be passed directly to replay(). */
struct visitor call_profile_fast_visitor(struct call_profile *profile);

/* The functions that were called, with the most total time first. The profiler's own stalls are among them. */
GPtrArray *call_profile_rows(const struct call_profile *profile);
