/* What the commands that ask about captures share: the flags that make a query, and the captures themselves. */
#pragma once

#include "tool/cli/cli.h"
#include "tool/report/heap_profile.h"

/* The choices of --metric, indexed by enum metric. */
extern const char *const metric_names[METRIC_COUNT + 1];

struct query_context {
    struct query query;
    enum metric metric;
    uint64_t top; /* UINT64_MAX for all */
    struct names *names;
    bool has_top; /* was given */
    GPtrArray *captures;
    struct diagnostics diagnostics;
};

/* These say what is wrong if they fail. The inquiry is to be cleared either way. */
bool query_start(struct query_context *context, const struct invocation *invocation, uint64_t default_top);
bool query_open(struct query_context *context, char *const paths[], int count);
/* Lets go of the captures and findings, so that they can be opened afresh. */
void query_close(struct query_context *context);
void query_clear(struct query_context *context);
#define AUTO_QUERY_CONTEXT __attribute__((cleanup(query_clear))) struct query_context

/* Replays `count` of the captures, from `first`. */
struct heap_profile *query_profile(struct query_context *context, enum grouping grouping, bool keeps_stacks,
                                   guint first, guint count);

/* Warns of a window that lies outside the captures. */
void query_check_window(struct query_context *context);
/* Does that, and gathers the findings. Call it after the replays. */
void query_conclude(struct query_context *context);
