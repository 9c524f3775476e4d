/* Recognises inheritance as C programs write it: a struct that starts with another, or repeats its members, as Lua's
 * Table repeats those of GCObject. */
#pragma once

#include "tool/types/type.h"

/* Whether a pointer to `outer` can be used as a pointer to `header`. */
bool common_header_of(struct type *outer, struct type *header);

/* Whether `unit`, which may be NULL, or the type's own unit has a larger struct that starts with `type`. With a nonzero
 * `size`, whether another struct of that size does. The standard library's structs do not count. */
bool common_header_is_extended(const struct unit_index *unit, struct type *type, uint64_t size);
