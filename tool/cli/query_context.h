/* The state of a command that analyses captures: the query that its flags describe, and the open captures. */
#pragma once

#include "tool/cli/cli.h"
#include "tool/report/call_profile.h"
#include "tool/report/heap_profile.h"

/* The choices of --metric, indexed by enum metric. */
extern const char *const metric_names[METRIC_COUNT + 1];

struct query_context {
    struct query query;
    enum metric metric;
    uint64_t top; /* UINT64_MAX for all */
    struct names *names;
    bool has_top; /* --top was given */
    GPtrArray *captures;
    struct diagnostics diagnostics;
    enum sort_order sort; /* set by query_read_layout */
    bool needs_leak_scan; /* query_open refuses a capture that has none */
};

/* These print an error if they fail. Call query_clear after query_start, even if it failed. */
bool query_start(struct query_context *context, const struct invocation *invocation, uint64_t default_top);
/* Reads --sort and --depth, for a command that lists rows. */
bool query_read_layout(struct query_context *context, const struct invocation *invocation, bool shows_stacks);
/* For --by holder, which makes the default metric `live`. */
bool query_ask_for_holders(struct query_context *context, const struct invocation *invocation);
bool query_open(struct query_context *context, char *const paths[], int count);
/* Closes the captures and discards the diagnostics, so that query_open can be called again. */
void query_close(struct query_context *context);
void query_clear(struct query_context *context);
#define AUTO_QUERY_CONTEXT __attribute__((cleanup(query_clear))) struct query_context

/* Builds one heap profile from `count` captures, starting at index `first`. */
struct heap_profile *query_profile(struct query_context *context, enum grouping grouping, bool keeps_stacks,
                                   guint first, guint count);

/* Warns if incomplete backtraces may hide --function. */
void query_warn_about_cut_stacks(struct query_context *context, const struct heap_profile *profile);

/* Builds the call profile of the capture at `index`. */
struct call_profile *query_calls(struct query_context *context, guint index);

/* The figures (enum figure) that the total of a metric rests on. */
unsigned query_figures(const struct query *query, enum metric metric);

/* Adds a warning if the time window starts outside what the captures hold. */
void query_warn_about_window(struct query_context *context);
/* Adds that warning and the captures' own diagnostics. Call it after the replays. */
void query_gather_diagnostics(struct query_context *context);
