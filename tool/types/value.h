/* What is known of a register or a stack slot at one instruction, on every path that leads there. */
#pragma once

#include "tool/types/type.h"

enum value_kind {
    VALUE_NUMBER,  /* offset + stride * something. With a stride of 0 it is a constant, which may be an address */
    VALUE_STACK,   /* the frame's CFA + offset */
    VALUE_POINTER, /* the address of a `type` + offset */
    VALUE_BLOCK,   /* the block that is being followed + offset */
};

struct value {
    int64_t offset;
    uint64_t stride; /* of the part that is not known; the addresses have one too when they are indexed */
    struct type *type;
    uint32_t identity; /* equal where the something is the same; 0 if that is not known */
    uint8_t kind;
    uint8_t arguments; /* a bit for each of the function's arguments that is a factor of the something */
    bool is_exact;     /* and it has no other factor */
    bool is_joined;    /* paths with different values meet in it */
};

#define UNKNOWN_VALUE ((struct value){.stride = 1})

static inline struct value value_constant(int64_t number)
{
    return (struct value){.offset = number};
}

static inline bool value_is_constant(struct value value)
{
    return value.kind == VALUE_NUMBER && value.stride == 0;
}

bool value_equals(struct value a, struct value b);
struct value value_add(struct value a, struct value b);
struct value value_subtract(struct value a, struct value b);
struct value value_multiply(struct value a, struct value b);
/* What holds of both. `a` is the earlier of them. */
struct value value_join(struct value a, struct value b);

/* A number of a callee's, in its caller's terms. `arguments` is NULL if they are not known. */
struct value value_substitute(struct value number, const struct value *arguments);
