#include "tool/leaks/steps.h"

#include "tool/replay/replay.h"

/* A longer chain keeps its start and its last type. */
enum { MAX_CHAIN_TYPES = 6 };
#define OMITTED_TYPES "..."

static const struct scan_step *step_at(const struct step_tree *tree, uint32_t index)
{
    return &g_array_index(tree->steps, struct scan_step, index);
}

static uint32_t find_or_add(struct step_tree *tree, uint64_t key, struct scan_step step)
{
    uint32_t known = GPOINTER_TO_UINT(pair_map_get(&tree->known, key, (uintptr_t)step.name));
    if (known)
        return known - 1;
    g_array_append_val(tree->steps, step);
    pair_map_put(&tree->known, key, (uintptr_t)step.name, GUINT_TO_POINTER(tree->steps->len));
    return tree->steps->len - 1;
}

uint32_t steps_holder(struct step_tree *tree, const char *name, enum block_state state)
{
    return find_or_add(tree, UINT64_MAX - state, (struct scan_step){tree->steps->len, state, name});
}

static uint32_t child(struct step_tree *tree, uint32_t parent, const char *name)
{
    return find_or_add(tree, parent, (struct scan_step){parent, step_at(tree, parent)->state, name});
}

static uint32_t extend(struct step_tree *tree, uint32_t from, const char *name)
{
    unsigned depth = 0;
    for (uint32_t at = from; step_at(tree, at)->parent != at; at = step_at(tree, at)->parent, depth++)
        if (step_at(tree, at)->name == name)
            return at;
    if (depth < MAX_CHAIN_TYPES)
        return child(tree, from, name);
    return child(
        tree, depth == MAX_CHAIN_TYPES ? child(tree, from, intern(OMITTED_TYPES)) : step_at(tree, from)->parent, name);
}

uint32_t steps_next(struct step_tree *tree, uint32_t from, const char *type)
{
    const uint64_t key = (UINT64_C(1) << 32) + from;
    uint32_t known = GPOINTER_TO_UINT(pair_map_get(&tree->known, key, (uintptr_t)type));
    if (known)
        return known - 1;
    uint32_t next = extend(tree, from, intern(type ? type : UNKNOWN_TYPE));
    pair_map_put(&tree->known, key, (uintptr_t)type, GUINT_TO_POINTER(next + 1));
    return next;
}
