/* Address ranges that do not overlap, in order. It is a skip list, so each operation takes O(log n) time, and the list
 * is valid after every store: a signal handler may read it, or jump out of a change.
 * The caller serialises; memory from mmap only; signal-safe. */
#pragma once

#include "alloc/sample_copy.h"

enum { RANGE_LEVELS = 12 };

struct range {
    uintptr_t start, end;
    uint64_t sequence;
    struct sample_copy *copy;
    int flags;
};

struct range_node {
    struct range range;
    struct range_node *next[]; /* next[0] is the range after this one */
};

/* Zero is an empty list. */
struct range_list {
    struct range_node *first[RANGE_LEVELS];
    uint64_t random;
};

/* A position in the list: at each level, the link that passes over it. Valid until the list changes. */
struct range_cursor {
    struct range_node **links[RANGE_LEVELS];
};

/* Puts the cursor before the first range that ends after `address`, and returns that range or NULL. */
struct range_node *range_list_seek(struct range_list *list, uintptr_t address, struct range_cursor *cursor);

/* Inserts at the cursor. False if there is no memory. */
bool range_list_insert(struct range_list *list, struct slab *slab, const struct range_cursor *cursor,
                       struct range range);

/* Removes the range after the cursor. */
void range_list_remove(struct slab *slab, const struct range_cursor *cursor);
