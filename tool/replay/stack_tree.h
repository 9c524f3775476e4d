/* Interns stacks, as a tree whose root is outside every stack's outermost frame. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct stack_node {
    const struct stack_node *caller; /* or NULL */
    struct location *location;
    uint32_t id;                          /* counts from 0, and is higher than the caller's */
    uint32_t other_count : 27, arena : 5; /* the arena is that of its callees */
    struct stack_type *type;              /* NULL until an untagged sample has this stack */

    /* Its callees. Most nodes have one or two, and those are found without reading any other memory. */
    const struct location *first_location;
    struct stack_node *first;
    union {
        struct stack_node *only;
        struct stack_node **table; /* hashed by location, if there are several */
    } others;
};

enum { STACK_ARENAS = 32 };

/* A zeroed struct is an empty tree. */
struct stack_tree {
    struct stack_node root;
    uint32_t count;
    GSList *blocks;
    struct stack_arena {
        char *next, *end;
    } arenas[STACK_ARENAS];
};

/* Finds or adds the stack that has `location` as its innermost frame. `caller` is NULL for an outermost frame. */
const struct stack_node *stack_tree_node(struct stack_tree *tree, const struct stack_node *caller,
                                         struct location *location);
void stack_tree_clear(struct stack_tree *tree);

/* The outer frames that two stacks have in common, or NULL. */
static inline const struct stack_node *stack_common_part(const struct stack_node *a, const struct stack_node *b)
{
    while (a != b) {
        if (!a || !b)
            return NULL;
        if (a->id > b->id)
            a = a->caller;
        else
            b = b->caller;
    }
    return a;
}
