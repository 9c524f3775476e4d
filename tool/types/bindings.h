/* Where a function's variables are, indexed by code address. A large function has tens of thousands of bindings, and
 * they are looked up at nearly every instruction. */
#pragma once

#include "tool/types/type.h"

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

struct bindings *bindings_new(void);
void bindings_free(struct bindings *bindings);

/* Only before the first look-up. */
void bindings_add(struct bindings *bindings, const struct binding *binding);

/* These return arrays of struct binding, in the order in which they were added. */
const GPtrArray *bindings_all(struct bindings *bindings);
/* Includes all that start at or before `address` and end at or after it. */
const GPtrArray *bindings_near(struct bindings *bindings, uint64_t address);

/* The size of the largest variable with a fixed location at `offset` from `base`, or 0. */
uint64_t bindings_fixed_size(const struct bindings *bindings, uint8_t base, int64_t offset);

#define EACH_BINDING(binding, array)                                                                                   \
    for (const GPtrArray *binding##_list = (array); binding##_list; binding##_list = NULL)                             \
        for (struct binding **binding##_at = (struct binding **)binding##_list->pdata, *binding;                       \
             binding##_at && binding##_at < (struct binding **)binding##_list->pdata + binding##_list->len &&          \
             (binding = *binding##_at);                                                                                \
             binding##_at++)
