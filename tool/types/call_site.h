/* All that one call, or one tail call, says about the block that comes out of it. */
#pragma once

#include "tool/types/evidence.h"

enum allocator {
    ALLOCATOR_NONE,
    ALLOCATOR_C,
    ALLOCATOR_REALLOC,
    ALLOCATOR_NEW,
    ALLOCATOR_NEW_ARRAY,
};

enum shape {
    SHAPE_UNKNOWN,
    SHAPE_SINGLE,
    SHAPE_ARRAY,
    SHAPE_HEADER,   /* one object, and then anything */
    SHAPE_UNCOUNTED /* an array whose length is not worth giving, or is not known */
};

/* How the source computes the size. */
struct size_expression {
    enum shape shape;
    struct type *type; /* of the sizeof or the new-expression; NULL if it could not be found */
    const char *name;  /* interned: of a class or tag that DWARF has left out, as it does those that no variable has */
};

struct call_site {
    struct program *program;
    uint64_t address;   /* within the instruction */
    const char *symbol; /* of the function that it is in, or "" */
    uint64_t entry;     /* of that function, or 0 */
    Dwarf_Die unit;
    GArray *scopes; /* of Dwarf_Die, outermost first; empty without DWARF */

    struct callee callee;
    enum allocator allocator;
    struct value size;                      /* if the callee is an allocator */
    struct value arguments[ARGUMENT_COUNT]; /* in terms of this function's own */

    /* Set by call_site_follow. */
    bool is_followed;
    bool is_merged;         /* it stands for several calls of the source, so it claims nothing */
    bool is_source_checked; /* and no twin of the call is missing from the code */
    bool is_redirected;     /* the source calls another function, which the compiler folded into the callee */
    struct block_uses uses;
    struct size_expression source_size;
};

/* The call that holds `address`. It lasts as long as the program. */
struct call_site *call_site_at(struct program *program, uint64_t address);

/* Finds the claims, if that has not been done. */
void call_site_follow(struct call_site *site);

/* The tail calls of the function at `entry`, as an array of struct call_site. */
GPtrArray *call_site_tail_calls(struct program *program, uint64_t entry);

enum allocator allocator_named(const char *symbol);

/* The innermost function among the first `count` scopes, and its position there. False if there is none. */
bool scopes_function(GArray *scopes, guint count, guint *position);
