/* Builds a tree of functions, from the outermost down to the sites, from a heap profile that kept its stacks. */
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

void call_tree_add(struct tree_node *root, const struct row *row, enum metric metric, const struct query *query);
/* Sorts the children of every node, with the most bytes or blocks first. */
void call_tree_sort(struct tree_node *root, enum sort_order order);
