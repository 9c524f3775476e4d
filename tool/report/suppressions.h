/* Reads LeakSanitizer's suppressions files, and matches their patterns. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends the pattern of each `leak:PATTERN` line, interned. Returns a new error message, or NULL. */
char *suppressions_read(const char *path, GPtrArray *patterns);

/* A pattern matches any part of the text. `*` stands for any text, a leading `^` for its start and `$` for its end. */
bool suppression_matches(const char *pattern, const char *text);
