/* Reads and shortens the names that rustc writes in DWARF. */
#pragma once

#include <glib.h>

/* The name without the standard library's module paths and default arguments: Vec<String> for
 * alloc::vec::Vec<alloc::string::String, alloc::alloc::Global>. Free it with g_free. */
char *rust_name_shorten(const char *name);

/* The items of a tuple, or the generic arguments of any other name. Free them with g_strfreev. */
char **rust_name_arguments(const char *name);
