/* One function's instructions, and where DWARF says that its variables are. */
#pragma once

#include "tool/types/program.h"

#define NO_INSTRUCTION UINT32_MAX

/* Where a variable, or a piece of one, is for a stretch of code. */
struct binding {
    uint64_t start, end;
    int64_t offset;       /* from the register */
    uint64_t piece, size; /* its place in the variable */
    struct type *type;    /* of the whole variable */
    Dwarf_Die variable, scope;
    Dwarf_Die owner;         /* which is the function, real or inlined */
    uint8_t base;            /* NO_REGISTER for the CFA */
    bool is_in_memory;       /* at that address; otherwise that is its value */
    bool has_fixed_location; /* it is there in all of its scope, even before it is set */
};

struct step {
    uint32_t target;     /* the index of the instruction that it jumps to, or NO_INSTRUCTION */
    GSList *bindings;    /* those of registers that begin here */
    struct state *state; /* flow.c's, where paths meet */
    bool is_leader;
    bool is_call_known, never_returns; /* flow.c's */
};

struct routine {
    struct program *program;
    uint64_t entry;
    Dwarf_Die function; /* zero if DWARF does not have it */
    uint32_t count;
    struct instruction *code; /* in order of address */
    struct step *steps;
    GArray *in_registers, *in_memory; /* of struct binding */
    bool is_solved;                   /* flow.c's */
};

/* The function that holds `address`, or NULL if it cannot be decoded. Valid until routine_trim_cache. */
struct routine *routine_at(struct program *program, uint64_t address);
void routine_trim_cache(struct program *program);

/* The instruction that holds `address`, or NO_INSTRUCTION. */
uint32_t routine_find(const struct routine *routine, uint64_t address);

#define EACH_BINDING(binding, array)                                                                                   \
    for (struct binding *binding = (struct binding *)(void *)(array)->data;                                            \
         binding && binding < (struct binding *)(void *)(array)->data + (array)->len; binding++)
