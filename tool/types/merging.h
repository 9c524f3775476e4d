/* Detects merged calls: several calls in the source that the compiler or linker turned into one instruction.
 * The debug information then describes only one of them, so the type that it gives may be wrong. */
#pragma once

#include "tool/types/call_site.h"

/* Whether the call has lost its line or column, which is how clang marks a merged call. */
bool merging_lost_position(struct call_site *site);

/* Whether the compiler may have merged calls and kept the position of one of them, as gcc does when it optimises. */
bool merging_may_be_unmarked(struct call_site *site);

/* Whether a lexical block or inlined function calls the site's callee or, with `is_any`, any function that returns. */
bool merging_scope_calls(struct call_site *site, Dwarf_Die *scope, bool is_any);

/* Whether a variable or function whose code was optimised away could have allocated a type other than `type` here. */
bool merging_is_ambiguous(struct call_site *site, struct type *type, struct value size);
