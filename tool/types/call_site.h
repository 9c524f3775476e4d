/* Collects what one call or tail call shows about the block that it returns: its size and its type evidence. */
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
    SHAPE_HEADER,    /* one object followed by a payload */
    SHAPE_UNCOUNTED, /* an array that is named without a length, as in char[] */
    SHAPE_PREFIXED   /* one object after a prefix of unknown length */
};

/* How the source computes the size. */
struct size_expression {
    enum shape shape;
    struct type *type; /* of the sizeof or the new-expression; NULL if it could not be found */
    const char *name;  /* interned; set if DWARF omits the class or struct because no variable has that type */
};

/* What the arguments of a call say about the size, besides its sizeof. */
struct size_hints {
    bool is_in_bytes; /* the source has no sizeof that counts objects, as in malloc(PAGE_SIZE) */
    bool is_product;  /* of two variables, or of calloc's arguments when neither is 1 */
    bool is_mixed;    /* it adds the sizes of different types */
};

struct call_site {
    struct program *program;
    uint64_t address;   /* within the instruction */
    const char *symbol; /* of the containing function, or "" */
    uint64_t entry;     /* the containing function's address, or 0 */
    Dwarf_Die unit;
    GArray *scopes; /* of Dwarf_Die, outermost first; empty without DWARF */
    bool is_rust;   /* if so, the code is not read, and the fields below are not set */

    struct callee callee;
    enum allocator allocator;
    struct value size;                      /* if the callee is an allocator */
    bool has_size;                          /* the callee is a function pointer whose parameters show `size` */
    struct value arguments[ARGUMENT_COUNT]; /* in terms of the containing function's arguments */

    /* Set by call_site_follow. */
    bool is_followed;
    bool is_merged;            /* several source calls share this instruction, so its evidence is ignored */
    bool is_source_checked;    /* the source was read and searched for merged calls */
    bool is_redirected;        /* the source calls another function, which the compiler folded into the callee */
    const char *unread_source; /* the path of the first source file that was missing or had changed, or NULL */
    struct block_uses uses;
    struct size_expression source_size;
    struct size_hints hints;

    GSList *ambiguity; /* cache for merging.c */
};

/* The call instruction that contains `address`. The result is owned by `program`. */
struct call_site *call_site_at(struct program *program, uint64_t address);

/* Gathers the call's type evidence. Does nothing the second time. */
void call_site_follow(struct call_site *site);

/* The `unread_source` of the call that contains `address`; NULL if that call has not been examined. */
const char *call_site_unread_source(struct program *program, uint64_t address);

/* The tail calls of the function at `entry`, as an array of struct call_site. */
GPtrArray *call_site_tail_calls(struct program *program, uint64_t entry);

/* The unit that declares the containing function, or NULL without DWARF. */
struct unit_index *call_site_unit(const struct call_site *site);

enum allocator allocator_named(const char *symbol);

/* Finds the index of the innermost function among the first `count` scopes. False if there is none. */
bool scopes_function(GArray *scopes, guint count, guint *position);
