/* Decodes one function's instructions, and reads the locations of its variables from DWARF. */
#pragma once

#include "tool/types/program.h"

#define NO_INSTRUCTION UINT32_MAX

/* Where a variable, or a piece of one, is for a stretch of code. */
struct binding {
    uint64_t start, end;
    int64_t offset;       /* from the register */
    uint64_t piece, size; /* the offset and size of this piece within the variable */
    struct type *type;    /* of the whole variable */
    Dwarf_Die variable, scope;
    Dwarf_Die owner;         /* the variable's function, which may be inlined */
    uint8_t base;            /* NO_REGISTER for the CFA */
    bool is_in_memory;       /* register + offset is the variable's address; otherwise it is its value */
    bool has_fixed_location; /* the location holds in the whole scope, even before the variable is set */
};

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
    uint64_t clobbered;               /* a bit for each register that a call of it may change */
    GArray *in_registers, *in_memory; /* of struct binding */
    bool is_solved;                   /* set by flow.c */
};

/* The function that contains `address`, or NULL if it cannot be decoded. Valid until routine_trim_cache. */
struct routine *routine_at(struct program *program, uint64_t address);
void routine_trim_cache(struct program *program);

/* The index of the instruction that contains `address`, or NO_INSTRUCTION. */
uint32_t routine_find(const struct routine *routine, uint64_t address);

#define EACH_BINDING(binding, array)                                                                                   \
    for (struct binding *binding = (struct binding *)(void *)(array)->data;                                            \
         binding && binding < (struct binding *)(void *)(array)->data + (array)->len; binding++)
