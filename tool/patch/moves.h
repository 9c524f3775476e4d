/* Chooses the instructions of a function that move to trampolines, and where the jumps to those go. The entry and the
 * exits must move, and as many neighbours as make room for a jump. No return address changes, and no jump covers an
 * address at which control may still arrive. */
#pragma once

#include "tool/patch/code_map.h"

/* A jump from the function to the copy of the instruction that it overwrites. */
struct detour {
    const struct part *part;
    const struct instruction *first, *after; /* those that made room for it */
    uint32_t island;                         /* where a short jump goes first, or 0 */
};

struct moves {
    struct code_map *map;
    bool may_move_calls; /* a shadow stack would reject the return from a call's copy */
    bool may_borrow;     /* islands may go into other functions, once those have had their turn */
    const struct part *function;
    GArray *detours;
    GArray *changes;  /* to the marks, so that an attempt can be undone */
    unsigned tangles; /* how many detours are only safe together with others */
};

void moves_init(struct moves *moves, struct code_map *map, bool may_move_calls);
void moves_clear(struct moves *moves);

/* Sets MARK_MOVED and `detours`, or else changes nothing. */
enum refusal moves_choose(struct moves *moves, const struct part *function, bool includes_entry);
