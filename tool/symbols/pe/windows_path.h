/* Windows paths, as captures and debug information have them, and the files on this machine that they stand for. */
#pragma once

#include <glib.h>
#include <stdbool.h>

static inline bool windows_path_has_drive(const char *path)
{
    return g_ascii_isalpha(path[0]) && path[1] == ':' && (path[2] == '/' || path[2] == '\\');
}

/* Whether it has a drive or a server, in a form that no Linux path has. */
bool windows_path_is_absolute(const char *path);

/* Joins a source file's path, as libdw gives it, to the Windows folder in which it was compiled. The result is a new
 * string with forward slashes, and no `.` or `..`. */
char *windows_path_join(const char *folder, const char *path);

/* What follows the last slash of either kind. */
const char *windows_path_name(const char *path);

/* Appends new strings: the files that the path leads to under wine's drives, WSL's, and each sysroot. Letter case is
 * ignored. A Linux path, as a cross compiler writes, leads to itself. */
void windows_path_find(const char *path, GPtrArray *paths);

/* Appends the file of that name in a local folder, in any letter case, if there is one. */
void windows_path_find_in(const char *folder, const char *name, GPtrArray *paths);
