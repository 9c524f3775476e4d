/* Lists of name patterns, which are separated by commas and may hold * and ?.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include "format/record.h"
#include "os/error.h"

/* Stores the list without the spaces around its patterns. */
bool patterns_parse(struct text typed, char list[PATTERNS_SIZE], struct error *error);

/* Whether some pattern matches the whole name, or the part before a C++ function's parameters. */
bool patterns_match(const char *list, struct text name);

/* What `spall-alloc select` tells the library of each function that matches, in order of offset. */
struct selected_function {
    uint64_t offset;
    uint32_t is_watched, is_skipped;
};
