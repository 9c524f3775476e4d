/* Follows a new block through a function, and lists the types that it is taken for. */
#pragma once

#include "tool/types/machine.h"

enum claim_kind {
    CLAIM_VARIABLE, /* or a member */
    CLAIM_RETURN,
    CLAIM_VTABLE,
    CLAIM_SIZEOF,   /* in the source */
    CLAIM_NEW,      /* the type of a new-expression */
    CLAIM_ARGUMENT, /* weak: a callee may take the block for its first member or its base class */
};

struct claim {
    struct type *type;    /* what the block is taken to hold; NULL for void */
    int64_t offset;       /* into the block */
    const char *evidence; /* interned */
    Dwarf_Die owner;      /* the function, real or inlined, whose word it is; or zero */
    enum claim_kind kind;
    bool is_late; /* it comes after a branch or where paths meet, so it may not be of every block */
};

struct fate {
    GArray *claims;
    bool is_returned;
    bool stores_count; /* a word is written at the start, as new[] does before objects that have destructors */
};

/* The machine is just before the call at `index`. `scopes` are those of the call, outermost first.
 * With `is_by_pointer` the block is stored through the first argument instead of being returned. */
void claims_gather(const struct machine *machine, uint32_t index, GArray *scopes, bool is_by_pointer,
                   struct fate *fate);

/* `what` and `name` say what holds the block: "variable" and "n" give "variable n in make_node". */
void claims_add(GArray *claims, struct claim claim, const char *what, const char *name);

#define EACH_EVIDENCE(each, array)                                                                                     \
    for (struct claim *each = (struct claim *)(void *)(array)->data;                                                   \
         each && each < (struct claim *)(void *)(array)->data + (array)->len; each++)
