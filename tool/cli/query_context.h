/* What the commands that ask about captures share: the flags that make a query, and the captures themselves. */
#pragma once

#include "tool/cli/cli.h"
#include "tool/report/heap_profile.h"

/* clang-format off */
#define WINDOW_FLAGS \
    {"from", 0, "TIME", "start of the window, from the start of the recording: 250ms, 1.5s"}, \
    {"to", 0, "TIME", "end of the window"}
#define THREAD_FLAG {"thread", 0, "NAME|ID", "only this thread; names may hold * and ?"}
#define FOLDING_FLAGS \
    {"alloc-fn", 0, "FUNCTION", "also fold this allocation wrapper into its callers; may be repeated"}, \
    {"no-fold", 0, NULL, "do not fold xmalloc, operator new and their kind automatically"}
#define HEAP_FLAGS \
    {"metric", 0, "METRIC", "allocated (default), live, peak or churn"}, \
    WINDOW_FLAGS, THREAD_FLAG, \
    {"type", 0, "TYPE", "only this type"}, \
    {"function", 0, "FUNCTION", "only stacks that hold this function"}, \
    {"lifetime", 0, "TIME", "churn is what is freed sooner than this (default 1ms)"}, \
    FOLDING_FLAGS
#define TOP_FLAG {"top", 0, "N", "how many rows; 0 is all"}
#define JSON_FLAG {"json", 0, NULL, "print JSON"}
/* clang-format on */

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

/* Each leaves `value` alone if the flag was not given. */
bool flag_choice(const struct invocation *invocation, const char *name, const char *const choices[], int *value);
bool flag_measure(const struct invocation *invocation, const char *name,
                  bool (*parse)(const char *, uint64_t *, struct error *), uint64_t *value);
