/* One spelling of a C or C++ type, whichever compiler or demangler wrote it, and the one that a programmer would use:
 * no default template arguments, no inline namespaces, std::string, and unsigned long. Results are interned. */
#pragma once

#include <glib.h>

const char *spelling_normalize(const char *name);

/* The arguments of a name that ends in <...>, which may be none. Free with g_strfreev. */
char **spelling_arguments(const char *name);
