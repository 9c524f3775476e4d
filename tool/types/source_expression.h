/* Finds the types of the simple C and C++ expressions that appear in a sizeof, in a cast, or on the left of an =.
 * A range of tokens goes from `first` up to, but not including, `end`. */
#pragma once

#include "tool/types/source_file.h"

/* Where names are looked up. */
struct name_scope {
    struct catalog *catalog;
    GArray *scopes; /* of Dwarf_Die, outermost first */
    guint function; /* the index in `scopes` of the function being parsed */
    guint end;      /* the index after its innermost block */
};

/* Looks up a type name that has no trailing *. False if it is unknown. For void, returns true and sets `type` to
 * NULL. */
bool source_type_named(const struct name_scope *scope, const struct token *first, const struct token *end,
                       struct type **type);

/* The type of a variable, member, element or dereference. NULL if it is unknown. */
struct type *source_type_of(const struct name_scope *scope, const struct token *first, const struct token *end);

/* Whether the unit's DWARF has that name, or the name could be a template parameter. */
bool source_may_know(const struct name_scope *scope, const char *name);
