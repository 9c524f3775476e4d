/* Tells where a function is entered and left. */
#pragma once

#include "tool/patch/code_map.h"

enum exit_kind {
    EXIT_NONE,
    EXIT_LOOP, /* no exit, but a jump back to the entry, which must not count as a call */
    EXIT_RETURN,
    EXIT_TAIL_CALL,
    EXIT_POSSIBLE_TAIL_CALL, /* an indirect jump that may also stay in the function */
    EXIT_ODD,                /* it leaves in a way that cannot be patched */
};

/* The first instruction that may be moved: an endbr64 has to stay. */
const struct instruction *function_entry(const struct part *function);

bool function_holds(const struct part *function, uint64_t address);

enum exit_kind exit_kind_of(const struct code_map *map, const struct part *part, const struct instruction *at);

/* What rules the function out, before any room is looked for. */
enum refusal function_refusal(const struct code_map *map, const struct part *function);
