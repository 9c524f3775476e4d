/* Finds calls that the compiler or linker made one out of several, whose debug information is true of only one. */
#pragma once

#include "tool/types/call_site.h"

/* clang gives a merged call no line. */
bool merging_lost_position(struct call_site *site);

/* Whether the compiler is one that merges calls and keeps the position of one of them, as gcc does when it optimises.
 */
bool merging_may_be_unmarked(struct call_site *site);

/* Whether the code of a block or an inlined function has a call to the site's callee, or with `is_any` to anything that
 * returns. */
bool merging_scope_calls(struct call_site *site, Dwarf_Die *scope, bool is_any);

/* Whether a variable or function that has no code left could have allocated another type than `type` here. */
bool merging_is_ambiguous(struct call_site *site, struct type *type, struct value size);
