/* What changed between two heap profiles, and whether that is more than sampling noise. */
#pragma once

#include "tool/report/heap_profile.h"

struct change {
    const struct group *group; /* the new one's, if it has it; NULL for the total */
    struct tally old, new;
    struct estimate difference;
    bool is_significant;
};

struct change compare_totals(const struct heap_profile *old, const struct heap_profile *new, enum metric metric);

/* Of struct change, with the largest change in bytes first. Groups that are exactly the same are left out.
 * The intervals are widened so that, with 95% confidence, none of the rows is called real by chance. */
GArray *compare_rows(const struct heap_profile *old, const struct heap_profile *new, enum metric metric);
