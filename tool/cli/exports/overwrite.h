/* Decides which files an export may replace. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether an export of these captures may write `path`. It may replace an earlier output, an empty file, or a data file
 * whose extension is that of an output. It never replaces a program, a library, a script, a source file or a part of a
 * capture. Prints an error if it may not. */
bool overwrite_is_allowed(const char *path, const GPtrArray *captures);
