/* Decompresses a module's debug sections before libdw opens them. libelf would use zlib on one thread. This uses
 * libdeflate if it is installed, which is much faster, and a second thread. */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>

/* Call it before dwfl_module_getdwarf, and release the result, which owns the contents, after dwfl_end. A section that
 * cannot be decompressed here is left to libelf. */
GArray *zlib_sections_expand(Dwfl_Module *module);
