/* Shared by the `report` command and its text and JSON output. */
#pragma once

#include "tool/cli/figures.h"
#include "tool/cli/query_context.h"
#include "tool/report/call_tree.h"

/* The choices of --by, indexed by enum grouping. */
extern const char *const grouping_names[];

struct report {
    const struct query_context *context;
    const struct heap_profile *profile;
    bool is_tree;
};

void report_print_text(const struct report *report);
void report_print_json(const struct report *report);

/* Builds a sorted call tree from `count` consecutive rows. */
struct tree_node *report_tree(const struct report *report, struct row *const *rows, guint count);

/* With --by site or stack, --tree shows one tree. With any other grouping, each row has its own. */
static inline bool report_has_one_tree(const struct report *report)
{
    return report->is_tree && report->profile->grouping <= BY_STACK;
}

static inline struct estimate report_estimate(const struct report *report, const struct tally *tally)
{
    return heap_profile_estimate(report->profile, tally, report->context->metric, false, Z_95);
}

/* The live heap as the program requested it, at FOOTPRINT_LARGEST or FOOTPRINT_LAST. */
static inline struct estimate report_requested(const struct report *report, int moment)
{
    return heap_profile_estimate(report->profile, &report->profile->footprint.levels[moment].requested, METRIC_LIVE,
                                 true, Z_95);
}

/* A copy of the report that shows exact figures, because every mapping is recorded whatever the rate. `exact` is
 * storage for the copy's profile. */
static inline struct report report_of_mappings(const struct report *report, struct heap_profile *exact)
{
    *exact = *report->profile;
    exact->coarseness = (struct coarseness){0};
    return (struct report){report->context, exact, report->is_tree};
}
