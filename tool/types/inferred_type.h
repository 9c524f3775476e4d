/* Finds the shape (object, array or header) in which the chosen type fits a block's size. */
#pragma once

#include "tool/types/call_site.h"

/* Applies to every block from one stack whose size fits. Strings are interned. */
struct inferred_type {
    const char *name; /* of the object, or of an array's element; NULL if unknown */
    const char *evidence;
    enum shape shape;
    uint64_t unit_size;  /* the size of the object or element; for a header, the minimum size of the block */
    uint64_t prefix;     /* the bytes before an array's first element */
    uint64_t exact_size; /* if the code asks for a constant; otherwise 0 */
};

/* The combined evidence of the calls that returned a block, from the allocator outwards. */
struct stack_evidence {
    GArray *items;
    struct call_site *site; /* the outermost call examined so far */
    enum allocator allocator;
    struct value size;        /* in terms of the arguments of that site's function */
    struct value start;       /* the offset in the block that the items' offsets count from; in the same terms */
    bool is_returned;         /* that site's function returns the pointer at `start` */
    bool is_size_hidden;      /* the size is unknown, because the allocator was called indirectly */
    bool is_size_from_callee; /* as in an arena, so the caller may receive only part of the block */
    bool is_size_mixed;       /* one of the calls adds the sizes of different types */
    bool stores_count, stores_pointer;
};

/* Also sets `type` to the DWARF type that was chosen, or NULL. */
struct inferred_type inferred_type_from(const struct stack_evidence *evidence, struct type **type);
