/* Applies a query's filters to samples. The window is not among them. */
#pragma once

#include "tool/replay/query.h"
#include "tool/replay/replay.h"
#include "tool/report/stack_filter.h"

struct sample_filter {
    const struct query *query;
    struct stack_filter *stacks;
    bool filters_stacks;
    bool *wanted_threads;
    struct pair_map type_results; /* whether --type matches, by type */
};

void sample_filter_init(struct sample_filter *filter, const struct query *query);
void sample_filter_clear(struct sample_filter *filter);

/* Call before each capture's first sample. */
void sample_filter_start_capture(struct sample_filter *filter, const struct capture *capture);

bool sample_filter_passes(struct sample_filter *filter, const struct sample *sample);

/* Why a sample is left out, where that is worth telling. */
enum exclusion {
    EXCLUDED_BY_RULE,   /* by --ignore or a suppression; its group is named after the rule */
    EXCLUDED_CUT_STACK, /* --function is not in its stack, but some frames are missing or cannot be named */
    EXCLUDED_UNTYPED,   /* by --type, since its type is unknown; its group has its size */
    EXCLUSIONS,
};

/* For a sample that does not pass. False if it is plainly not what the query asks about. `rule` is NULL unless one
 * left it out. */
bool sample_filter_explain(struct sample_filter *filter, const struct sample *sample, enum exclusion *exclusion,
                           const char **rule);

/* The types that --type has been compared with so far, whatever the result. */
GPtrArray *sample_filter_seen_types(const struct sample_filter *filter);
bool sample_filter_has_seen_type(const struct sample_filter *filter, const char *pattern);

bool query_wants_thread(const struct query *query, const struct recorded_thread *thread);

static inline bool query_ignores_stacks(const struct query *query)
{
    return (query->ignored && query->ignored->len) || (query->suppressions && query->suppressions->len);
}
