/* Weighs the claims on a block against each other and against its size. */
#pragma once

#include "tool/types/call_site.h"

/* Holds for every block of one stack whose size fits. Strings are interned. */
struct inferred_type {
    const char *name; /* of the object, or of an array's element; NULL if unknown */
    const char *evidence;
    enum shape shape;
    uint64_t unit_size;  /* of that; for a header, the least that a block can have */
    uint64_t prefix;     /* the bytes before an array's first element */
    uint64_t exact_size; /* if the code asks for a constant; otherwise 0 */
};

/* What the calls that a block has come through say, from the allocator outwards. */
struct stack_evidence {
    GArray *items;
    struct call_site *site; /* the outermost so far */
    enum allocator allocator;
    struct value size;        /* in terms of the arguments of that site's function */
    bool is_size_hidden;      /* behind an indirect call to the allocator */
    bool is_size_from_callee; /* a callee chose it, as an arena does, so the caller may be getting only a part */
    bool stores_count;
};

/* Also gives the type that the verdict is of. */
struct inferred_type inferred_type_from(const struct stack_evidence *evidence, struct type **type);
