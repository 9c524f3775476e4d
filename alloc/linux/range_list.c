#include "alloc/linux/range_list.h"

#include "os/compiler.h"

static size_t node_size(int height)
{
    return sizeof(struct range_node) + (size_t)height * sizeof(struct range_node *);
}

/* Each level has a quarter of the nodes of the one below. */
static int random_height(struct range_list *list)
{
    list->random = list->random * UINT64_C(6364136223846793005) + 1;
    int height = 1 + __builtin_clzll(list->random | 1) / 2;
    return height < RANGE_LEVELS ? height : RANGE_LEVELS;
}

struct range_node *range_list_seek(struct range_list *list, uintptr_t address, struct range_cursor *cursor)
{
    struct range_node **links = list->first;
    for (int level = RANGE_LEVELS; level-- > 0;) {
        while (links[level] && links[level]->range.end <= address)
            links = links[level]->next;
        cursor->links[level] = &links[level];
    }
    return links[0];
}

bool range_list_insert(struct range_list *list, struct slab *slab, const struct range_cursor *cursor,
                       struct range range)
{
    int height = random_height(list);
    struct range_node *node = slab_take(slab, node_size(height));
    if (!node)
        return false;
    node->range = range;
    for (int level = 0; level < height; level++) {
        node->next[level] = *cursor->links[level];
        SIGNAL_FENCE();
        *cursor->links[level] = node;
    }
    return true;
}

void range_list_remove(struct slab *slab, const struct range_cursor *cursor)
{
    struct range_node *node = *cursor->links[0];
    int height = 1;
    while (height < RANGE_LEVELS && *cursor->links[height] == node)
        height++;
    for (int level = height; level-- > 0;) {
        *cursor->links[level] = node->next[level];
        SIGNAL_FENCE();
    }
    slab_give(slab, node, node_size(height));
}
