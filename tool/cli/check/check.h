/* Shared by the parts of the `check` command. */
#pragma once

#include "tool/cli/figures.h"
#include "tool/cli/query_context.h"
#include "tool/report/call_profile.h"

enum outcome { PASSED, UNDECIDED, FAILED };

struct check {
    const struct invocation *invocation;
    struct query_context *context;
    struct heap_profile *profile, *baseline; /* NULL if no limit needs it */
    struct call_profile *calls;              /* likewise */
    unsigned judged_figures;                 /* enum figure: what the limits rest on */
    bool allows_incomplete;
    GPtrArray *rejections; /* why the capture cannot pass, whatever its figures are */
    json_object *results;  /* an array with --json; otherwise NULL */
    enum outcome worst;
};

/* One figure against one limit. */
struct judgement {
    enum outcome outcome;
    const char *flag;
    const char *subject; /* what the figure is of, in words */
    struct interval figure;
    double limit;
    number_formatter *format;
};

/* check_output.c */

static inline enum outcome compare_with_limit(struct interval figure, double limit)
{
    return figure.high <= limit ? PASSED : figure.low > limit ? FAILED : UNDECIDED;
}

void check_reject(struct check *check, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same, unless --allow-incomplete is given. The message says so. */
void check_reject_as_incomplete(struct check *check, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These print a line, or with --json return the new result. With `before`, the limit is a share of growth. */
json_object *check_show(struct check *check, const struct judgement *judgement);
json_object *check_show_growth(struct check *check, const struct judgement *judgement, struct interval before);
/* Prints the warnings and rejections, or the whole JSON. Returns the exit status. */
int check_finish(struct check *check);

/* check_names.c. These print an error and return false if no binary, stack or thread has a name. */

bool check_filter_names(struct check *check);
bool check_function_name(const struct check *check, const char *flag, const char *pattern);

/* check_captures.c */

/* Rejects what would let any limit pass: lost events, and a window or a filter that sees nothing. */
void check_captures(struct check *check);
/* Rejects a metric to which blocks may belong that the filters could not place. */
void check_unplaced_blocks(struct check *check, const struct heap_profile *profile, enum metric metric);

/* check_time.c */

struct time_limit {
    const char *function; /* patterns */
    const char *statistic;
    unsigned percent;
    uint64_t limit_ns;
};

/* These print an error if they fail. */
bool check_read_time_limits(const struct invocation *invocation, GArray *limits);
bool check_find_calls(struct check *check, const struct time_limit *limit);
void check_time(struct check *check, const struct time_limit *limit);
