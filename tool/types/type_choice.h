/* Weighs a block's type evidence, and chooses the type that agrees with all that is strong. */
#pragma once

#include "tool/types/inferred_type.h"

struct choice {
    const struct type_evidence *item;
    struct type *type;
    bool is_weak, is_conditional; /* set if all the evidence is weak, or all is weak or conditional */
    bool is_certain;              /* the type is that of the whole object, not of a base or first member */
    uint64_t prefix;
};

/* Considers the evidence for the object at `choice->prefix`, and appends what it used to `relevant`. False if there is
 * no evidence, or it conflicts. */
bool type_choose(const struct stack_evidence *evidence, GArray *relevant, struct choice *choice);
