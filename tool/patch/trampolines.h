/* Builds a plan's added code and writes, one function at a time. A trampoline is a run of moved instructions, with a
 * call of the hook before the entry and before each exit. */
#pragma once

#include "tool/patch/moves.h"
#include "tool/patch/unwind_writer.h"

struct trampolines {
    struct assembler out;
    struct unwind_writer unwind;
    GArray *functions, *writes, *unsafe_ranges;

    /* Of the function that is being added. */
    const struct code_map *map;
    unsigned hook_flags;
    GHashTable *copies; /* where each moved instruction is */
    GArray *links;      /* the jumps between those */
};

void trampolines_init(struct trampolines *all);
void trampolines_clear(struct trampolines *all);

/* Adds the function whose moves have just been chosen. `hook_flags` go to all its hooks. */
void trampolines_add(struct trampolines *all, const struct moves *moves, unsigned hook_flags);

/* The whole plan. */
GBytes *trampolines_finish(struct trampolines *all, const GString *report);
