/* Decodes one function's instructions, and reads the locations of its variables from DWARF. */
#pragma once

#include "tool/types/bindings.h"
#include "tool/types/program.h"

#define NO_INSTRUCTION UINT32_MAX

struct step {
    uint32_t target;     /* the index of the instruction that it jumps to, or NO_INSTRUCTION */
    GSList *bindings;    /* the register bindings that start at this instruction */
    struct state *state; /* set by flow.c at the start of a basic block */
    bool is_leader;
    bool is_call_known, never_returns; /* set by flow.c */
};

struct routine {
    struct program *program;
    uint64_t entry;
    Dwarf_Die function; /* zero if DWARF does not have it */
    uint32_t count;
    struct instruction *code; /* in order of address */
    struct step *steps;
    uint64_t clobbered; /* a bit for each register that a call of it may change */
    struct bindings *in_registers, *in_memory;
    bool is_solved; /* set by flow.c */
};

/* The function that contains `address`, or NULL if it cannot be decoded. Valid until routine_trim_cache. */
struct routine *routine_at(struct program *program, uint64_t address);
void routine_trim_cache(struct program *program);

/* If the function at `entry` does nothing but jump to another in this binary, returns that one's address; else 0. */
uint64_t routine_jump_target(struct program *program, uint64_t entry);

/* The index of the instruction that contains `address`, or NO_INSTRUCTION. */
uint32_t routine_find(const struct routine *routine, uint64_t address);
