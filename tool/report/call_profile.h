/* Time and allocations per traced function or scope. It is a replay visitor, so a caller can also feed it just some of
 * the events. */
#pragma once

#include "tool/replay/dropped_calls.h"
#include "tool/replay/query.h"
#include "tool/replay/replay.h"
#include "tool/report/durations.h"
#include "tool/report/estimate.h"

struct function_stats {
    const char *name;
    const struct label *label; /* NULL for the spans past the limit on distinct names */
    uint64_t calls;
    uint64_t dropped_calls; /* of those, by --keep-slow; their callees' time counts as self time */
    uint64_t total_ns;      /* time in a recursive call counts once */
    uint64_t self_ns;
    struct durations durations; /* none for the piece of a call that a forked child inherits */
    struct tally allocated;     /* by it and its callees */
};

/* A call that has ended. A fiber's call is reported once for each time that it ran. */
struct finished_call {
    const struct label *label;
    const struct recorded_thread *thread;
    uint64_t start_ns, total_ns;
    struct tally allocated;
    enum span_end how;
    bool is_example; /* see ORIGIN_EXAMPLE */
};

struct call_profile {
    GPtrArray *functions; /* of struct function_stats by label id, with gaps */
    struct tally allocated;
    uint64_t suspensions;

    /* Set by call_profile_add_dropped. */
    GArray *dropped;                 /* of struct dropped_calls: those that the query wants */
    bool has_estimated_calls;        /* some of them lie across an edge of the window */
    struct pair_map dropped_by_name; /* their functions' stats */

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

/* Creates them if need be. */
struct function_stats *call_profile_stats(struct call_profile *profile, const struct label *label);

/* Adds the calls that --keep-slow dropped. Call it before the replay. */
void call_profile_add_dropped(struct call_profile *profile, const struct capture *capture, struct names *names);
/* Adds the durations of those that are in the profile's window to a set. */
void call_profile_add_durations(const struct call_profile *profile, const struct dropped_calls *dropped,
                                struct durations *durations);
/* For a sample outside every kept call: the function whose dropped call made it, going by its backtrace, or NULL. */
struct function_stats *call_profile_dropped_caller(const struct call_profile *profile, const struct sample *sample);

/* The functions that were called, with the most total time first. The profiler's own stalls are among them. */
GPtrArray *call_profile_rows(const struct call_profile *profile);
