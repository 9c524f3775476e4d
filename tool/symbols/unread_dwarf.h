/* Explains why debug information that a binary has, or refers to, cannot be read. */
#pragma once

#include <elfutils/libdwfl.h>

/* Returns a new string with the cause and the remedy, or NULL if all of it is readable or there is none. `debug_path`
 * is the file that should have the DWARF, and `binary_path` may be the same. */
char *unread_dwarf_explain(Dwfl_Module *module, const char *binary_path, const char *debug_path);
