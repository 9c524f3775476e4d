/* Matches functions against what a user types. Every flag that takes a function goes through here. */
#pragma once

#include "tool/symbols/binary.h"

/* Whether any pattern of the list, as in settings/patterns.h, names the frame's function. A pattern may leave out
 * leading scopes, template arguments, parameters and ABI tags, and may have a return type or a Rust hash.
 * The frame's `function` must be interned: results are cached by its address. */
bool function_matches(const char *patterns, const struct source_frame *frame);
