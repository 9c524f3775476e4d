/* The glob patterns of both the library's and the command's filters. `*` matches any text, and `?` matches one UTF-8
 * character, or one byte where the name is not valid UTF-8. A list separates its patterns with commas.
 * `\*` and `\?` match the character itself. Any thread; no allocation; signal-safe. */
#pragma once

#include "format/record.h"
#include "os/error.h"

/* Stores the list without the spaces around its patterns. */
bool patterns_parse(struct text typed, char list[PATTERNS_SIZE], struct error *error);

/* Removes the first pattern and its comma from the list. A comma inside brackets is part of a C++ name. */
struct text patterns_take(struct text *list);

/* The length of the name at `at` if it is that of a C++ operator whose sign could be taken for a bracket or a
 * separator, such as `operator<`. Otherwise 0. */
size_t operator_name_length(struct text text, size_t at);

bool is_identifier_letter(char letter);

/* Whether the pattern matches the whole name, or the part before a C++ function's parameters. This is for the names of
 * spans, threads and types. For a function, use tool/symbols/function_pattern.h, which knows its other spellings. */
bool pattern_matches(const char *pattern, const char *name);

/* Whether any pattern of the list does. */
bool patterns_match(const char *list, struct text name);

/* `spall-alloc select` sends the library one of these for each matching function, sorted by offset. */
struct selected_function {
    uint64_t offset;
    uint16_t is_watched, is_never_muted;
    uint32_t is_skipped;
};

/* Whether `\*` or `\?` is at that position. Any other backslash is ordinary. */
bool pattern_has_escape_at(struct text pattern, size_t at);
