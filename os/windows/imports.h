/* Changes a module's import table. Under the loader's lock, inside a critical section; no allocation. */
#pragma once

#include "os/windows/modules.h"

/* The function that an import is to lead to instead of `target`, or 0 to leave it. */
typedef uintptr_t import_chooser(const struct win32_module *importer, const char *name, uintptr_t target);

/* Asks about each import by name that the loader has bound. Our own are left out. False if the system refused a change.
 */
bool imports_redirect(const struct win32_module *module, import_chooser *choose);
