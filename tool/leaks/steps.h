/* Builds the tree of a scan's steps: for each holder, the chains of types that lead from it to blocks. */
#pragma once

#include "tool/capture/leaks_file.h"
#include "tool/replay/pair_map.h"

struct step_tree {
    GArray *steps;
    struct pair_map known; /* indexes plus one */
};

/* Names are interned. */
uint32_t steps_holder(struct step_tree *tree, const char *name, enum block_state state);

/* The step to a block of this type, which is NULL if unknown. A type that is already in the chain leads back to its
 * first step, so a list or a tree has one chain however deep it is. */
uint32_t steps_next(struct step_tree *tree, uint32_t from, const char *type);
