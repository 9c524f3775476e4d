/* What changed between two heap profiles, and whether that is more than sampling noise. */
#pragma once

#include "tool/report/heap_profile.h"

struct change {
    const struct group *group; /* from the new profile if it is there; NULL for the total */
    struct tally old, new;
    struct estimate difference;
    bool is_significant;
};

struct change compare_totals(const struct heap_profile *old, const struct heap_profile *new, enum metric metric);

/* Returns an array of struct change, with the largest change in bytes or blocks first. Unchanged groups are left out.
 * The intervals are widened so that, with 95% confidence, no row is significant by chance. */
GArray *compare_rows(const struct heap_profile *old, const struct heap_profile *new, enum metric metric,
                     enum sort_order order);
