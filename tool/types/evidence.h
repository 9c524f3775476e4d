/* Follows a newly allocated block through a function and gathers type evidence: each use of the block that implies a
 * type, such as a store to a Node * variable. */
#pragma once

#include "tool/types/machine.h"

enum evidence_kind {
    EVIDENCE_VARIABLE, /* or a member */
    EVIDENCE_RETURN,
    EVIDENCE_VTABLE,
    EVIDENCE_SIZEOF,   /* in the source */
    EVIDENCE_NEW,      /* the type of a new-expression */
    EVIDENCE_ARGUMENT, /* weak: the parameter may point to the block's first member or base class */
};

/* The offset of a use at a place in the block that is computed at run time. */
#define VARYING_OFFSET (INT64_C(1) << 47)

struct type_evidence {
    struct type *type;       /* the implied type; NULL for void */
    int64_t offset;          /* into the block */
    const char *description; /* interned; shown in reports */
    Dwarf_Die owner;         /* the function, possibly inlined, in which the use occurs; or zero */
    enum evidence_kind kind;
    bool is_conditional;  /* found after a branch or a join, so it may not apply to every block */
    bool is_reference;    /* a C++ reference, which is more often bound to a member or element than to a block */
    bool is_from_wrapper; /* found in a function that allocates whatever size its caller asks for */
};

struct block_uses {
    GArray *evidence;
    bool is_returned;
    bool returns_inside;          /* a pointer into the block is returned, other than to bytes */
    struct value returned_offset; /* of that pointer, in terms of the function's arguments */
    bool stores_pointer;          /* a pointer is written into the block, so it is not text */
    bool is_in_member;            /* the block is stored in a member of a struct */
    bool is_in_outer_member;      /* and that struct is not a local variable */
    bool stores_count; /* a word is written at the start, as new[] does before objects that have destructors */
};

/* Fills `uses` for the call at `index`. `machine` holds the state just before it, and `scopes` are its scopes,
 * outermost first. With `is_by_pointer` the callee stores the block through its first argument instead of returning
 * it. */
void evidence_gather(const struct machine *machine, uint32_t index, GArray *scopes, bool is_by_pointer,
                     struct block_uses *uses);

/* Adds an item unless it is a duplicate. `what` and `name` form its description: "variable" and "n" give "variable n in
 * make_node". */
void evidence_add(GArray *items, struct type_evidence item, const char *what, const char *name);

#define EACH_EVIDENCE(each, array)                                                                                     \
    for (struct type_evidence *each = (struct type_evidence *)(void *)(array)->data;                                   \
         each && each < (struct type_evidence *)(void *)(array)->data + (array)->len; each++)
