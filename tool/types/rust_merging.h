/* An optimising rustc keeps only one of several instances of a generic function that have the same code, and leaves no
 * trace of the others. So the generic arguments of a function that was not inlined may be another instance's. */
#pragma once

#include "tool/types/inference.h"

/* The T of a Vec<T>, a Box<T> or the like. */
struct rust_argument {
    const char *name;   /* interned; NULL if there is none */
    uint64_t size;      /* 0 if DWARF has only the name, as in the precompiled standard library */
    const char *holder; /* how the names of the types that hold such blocks begin, as in "Vec<" */
    unsigned depth;     /* of the frame that gave it */
    bool is_inlined;    /* the function that gave it is inlined in that frame */
};

/* Whether the code that called that frame holds another type of the same size in the same way. If DWARF
 * has no types to show that, whether the caller fails to name the argument. */
bool rust_may_be_folded(struct stack_reader *reader, const struct rust_argument *argument);
