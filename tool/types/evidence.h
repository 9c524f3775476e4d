/* Follows a new block through a function, and lists the types that it is taken for. */
#pragma once

#include "tool/types/machine.h"

enum evidence_kind {
    EVIDENCE_VARIABLE, /* or a member */
    EVIDENCE_RETURN,
    EVIDENCE_VTABLE,
    EVIDENCE_SIZEOF,   /* in the source */
    EVIDENCE_NEW,      /* the type of a new-expression */
    EVIDENCE_ARGUMENT, /* weak: a callee may take the block for its first member or its base class */
};

struct type_evidence {
    struct type *type;       /* what the block is taken to hold; NULL for void */
    int64_t offset;          /* into the block */
    const char *description; /* interned */
    Dwarf_Die owner;         /* the function, real or inlined, whose word it is; or zero */
    enum evidence_kind kind;
    bool is_conditional; /* it comes after a branch or where paths meet, so it may not be of every block */
};

struct block_uses {
    GArray *evidence;
    bool is_returned;
    bool stores_count; /* a word is written at the start, as new[] does before objects that have destructors */
};

/* The machine is just before the call at `index`. `scopes` are those of the call, outermost first.
 * With `is_by_pointer` the block is stored through the first argument instead of being returned. */
void evidence_gather(const struct machine *machine, uint32_t index, GArray *scopes, bool is_by_pointer,
                     struct block_uses *uses);

/* `what` and `name` say what holds the block: "variable" and "n" give "variable n in make_node". */
void evidence_add(GArray *items, struct type_evidence item, const char *what, const char *name);

#define EACH_EVIDENCE(each, array)                                                                                     \
    for (struct type_evidence *each = (struct type_evidence *)(void *)(array)->data;                                   \
         each && each < (struct type_evidence *)(void *)(array)->data + (array)->len; each++)
