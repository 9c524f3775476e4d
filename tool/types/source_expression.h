/* The types of the few forms of C and C++ that stand in a sizeof, in a cast, and before an =.
 * A range of tokens goes from `first` up to, but not including, `end`. */
#pragma once

#include "tool/types/source_file.h"

/* Where names are looked up. */
struct name_scope {
    struct catalog *catalog;
    GArray *scopes; /* of Dwarf_Die, outermost first */
    guint function; /* the position there of the function whose text it is */
    guint end;      /* and that after its innermost block */
};

/* Of a type's name, without any * after it. False if it is not known; void is known, and is NULL. */
bool source_type_named(const struct name_scope *scope, const struct token *first, const struct token *end,
                       struct type **type);

/* Of variables, members, elements and what they point to. NULL if it is not known. */
struct type *source_type_of(const struct name_scope *scope, const struct token *first, const struct token *end);

/* Whether the unit has that name, or it could be a template's parameter. */
bool source_may_know(const struct name_scope *scope, const char *name);
