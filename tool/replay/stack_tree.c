/* Each node lists its own callees. One hash table for all nodes would cost a cache miss for each frame. */
#include "tool/replay/stack_tree.h"

enum { BLOCK_SIZE = 32 << 10 };

/* Stacks tend to recur in the order in which they were added. With an arena for each depth, the nodes that are needed
 * next then lie next in memory. */
static void *take_zeroed(struct stack_tree *tree, const struct stack_node *caller, size_t size)
{
    struct stack_arena *arena = &tree->arenas[caller->arena];
    if (size > (uintptr_t)arena->end - (uintptr_t)arena->next) {
        arena->next = g_malloc0(MAX(size, BLOCK_SIZE));
        arena->end = arena->next + MAX(size, BLOCK_SIZE);
        tree->blocks = g_slist_prepend(tree->blocks, arena->next);
    }
    arena->next += size;
    return arena->next - size;
}

/* A power of two. A table of one or two is full, and a larger one at most three quarters full. */
static size_t capacity_for(size_t count)
{
    return count <= 2 ? count : (size_t)2 << (63 - __builtin_clzll(count + count / 2 - 1));
}

static size_t hash_of(const struct location *location)
{
    return (size_t)((uintptr_t)location * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static void insert(struct stack_node **table, size_t capacity, struct stack_node *node)
{
    size_t at = hash_of(node->location);
    while (table[at & (capacity - 1)])
        at++;
    table[at & (capacity - 1)] = node;
}

static struct stack_node **others_of(struct stack_node *node)
{
    return node->other_count > 1 ? node->others.table : &node->others.only;
}

static void add_callee(struct stack_tree *tree, struct stack_node *caller, struct stack_node *callee)
{
    if (!caller->first) {
        caller->first = callee;
        caller->first_location = callee->location;
        return;
    }
    struct stack_node **old = others_of(caller);
    size_t old_capacity = capacity_for(caller->other_count), capacity = capacity_for(++caller->other_count);
    if (capacity > MAX(old_capacity, 1)) {
        struct stack_node **table = (struct stack_node **)take_zeroed(tree, caller, capacity * sizeof(void *));
        for (size_t i = 0; i < old_capacity; i++)
            if (old[i])
                insert(table, capacity, old[i]);
        caller->others.table = table;
    }
    insert(others_of(caller), capacity, callee);
}

const struct stack_node *stack_tree_node(struct stack_tree *tree, const struct stack_node *caller,
                                         struct location *location)
{
    struct stack_node *parent = caller ? (struct stack_node *)caller : &tree->root;
    __builtin_prefetch((const void *)((uintptr_t)parent + 4 * sizeof *parent)); /* see take_zeroed */
    if (parent->first_location == location)
        return parent->first;
    struct stack_node **others = others_of(parent);
    size_t capacity = capacity_for(parent->other_count), home = hash_of(location);
    for (size_t step = 0; step < capacity; step++) {
        const struct stack_node *callee = others[(home + step) & (capacity - 1)];
        if (!callee)
            break;
        if (callee->location == location)
            return callee;
    }
    struct stack_node *node = take_zeroed(tree, parent, sizeof *node);
    *node = (struct stack_node){
        .caller = caller, .location = location, .id = tree->count++, .arena = (parent->arena + 1U) % STACK_ARENAS};
    add_callee(tree, parent, node);
    return node;
}

void stack_tree_clear(struct stack_tree *tree)
{
    g_slist_free_full(tree->blocks, g_free);
    *tree = (struct stack_tree){0};
}
