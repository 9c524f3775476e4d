/* Divides a row of a report among the types of its blocks. */
#pragma once

#include "tool/report/heap_profile.h"

struct type_share {
    const char *type, *evidence; /* NULL if unknown */
    struct tally tally;
};

/* The distinct pairs of type and evidence, as an array of struct type_share, sorted by type with the unknown one last.
 * With a `row`, those of its blocks. Otherwise all that were seen in the group, with empty tallies. */
GArray *type_shares(const struct group *group, const struct row *row);

/* Leaves one entry for each type, with the evidence that covers the most bytes, and puts the most bytes first. Arrays
 * that differ only in length become one entry without a length. */
void type_shares_rank(GArray *shares);
