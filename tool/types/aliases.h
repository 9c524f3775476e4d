/* Shortens the names of template instances by the program's own aliases: nlohmann::json for a basic_json<...>. */
#pragma once

#include "tool/types/type.h"

/* `name` is tidy, and of the unit that holds `die`. Inline namespaces go too. The result is interned. */
const char *aliases_shorten(struct catalog *catalog, Dwarf_Die *die, const char *name);
