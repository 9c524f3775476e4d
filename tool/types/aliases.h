/* Shortens the names of template instances with the program's own aliases: basic_json<...> becomes nlohmann::json. */
#pragma once

#include "tool/types/type.h"

/* `name` comes from spelling_normalize. The aliases are those of the unit that contains `die`. Inline namespaces are
 * also removed. The result is interned. */
const char *aliases_shorten(struct catalog *catalog, Dwarf_Die *die, const char *name);
