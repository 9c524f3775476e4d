/* Normalizes C and C++ type names from any compiler or demangler to the form that a programmer would write: no default
 * template arguments, no inline namespaces, std::string, and unsigned long. Results are interned. */
#pragma once

#include <glib.h>

const char *spelling_normalize(const char *name);

/* The template arguments of a name that ends in <...>; empty for other names. Free with g_strfreev. */
char **spelling_arguments(const char *name);
