/* Symbolic values: what is known about a register or stack slot on every path to an instruction.
 * A value has the form base + offset + stride * x, where x is an unknown integer and the base depends on the kind. */
#pragma once

#include "tool/types/type.h"

enum value_kind {
    VALUE_NUMBER,  /* no base. With a stride of 0 it is a constant, which may be an address */
    VALUE_STACK,   /* the base is the canonical frame address (CFA) */
    VALUE_POINTER, /* the base is the address of a `type` */
    VALUE_BLOCK,   /* the base is the block that is being followed */
};

struct value {
    int64_t offset;
    uint64_t stride; /* nonzero in an address if it is indexed */
    struct type *type;
    uint32_t identity; /* equal in values that have the same x; 0 if unknown */
    uint8_t kind;
    uint8_t arguments;   /* a bit for each of the function's arguments that is a factor of x */
    bool is_exact : 1;   /* x has no other factor */
    bool is_joined : 1;  /* it results from joining paths that had different values */
    bool is_product : 1; /* two numbers that vary were multiplied. Only a hint, which value_equals ignores */
};

/* Set in the identity of a value that was loaded from a global variable. The other bits are the variable's address,
 * less the image base. */
#define GLOBAL_IDENTITY (UINT32_C(1) << 31)

#define UNKNOWN_VALUE ((struct value){.stride = 1})

static inline struct value value_constant(int64_t number)
{
    return (struct value){.offset = number};
}

static inline bool value_is_constant(struct value value)
{
    return value.kind == VALUE_NUMBER && value.stride == 0;
}

static inline bool value_equals(struct value a, struct value b)
{
    return a.kind == b.kind && a.offset == b.offset && a.stride == b.stride && a.type == b.type &&
           a.identity == b.identity && a.arguments == b.arguments && a.is_exact == b.is_exact &&
           a.is_joined == b.is_joined;
}

struct value value_add(struct value a, struct value b);
struct value value_subtract(struct value a, struct value b);
struct value value_multiply(struct value a, struct value b);
/* A value that covers both. `a` is the one that was found first. */
struct value value_join(struct value a, struct value b);

/* Rewrites a callee's number in terms of the arguments that its caller passed. `arguments` is NULL if they are
 * unknown. */
struct value value_substitute(struct value number, const struct value *arguments);
