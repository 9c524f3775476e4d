/* Cells that kept their stacks, as a tree of functions from the outermost down to the sites. */
#pragma once

#include "tool/report/heap_profile.h"

struct tree_node {
    const char *function; /* NULL at the root */
    const char *file;
    struct tally tally;
    double own_bytes; /* of the samples whose site this is */
    GPtrArray *children;
};

struct tree_node *call_tree_new(void);
void call_tree_free(struct tree_node *root);

void call_tree_add(struct tree_node *root, const struct row *row, enum metric metric, const struct folding *folding);
/* Puts the children with the most bytes first, all the way down. */
void call_tree_sort(struct tree_node *root);
