/* Caches what merging.c compares about a function. One call site may be compared with every function of its unit. */
#pragma once

#include "tool/types/type.h"

struct function_facts {
    Dwarf_Die die;
    struct function_facts *origin; /* of its abstract origin, or itself */
    const char *name;
    size_t bare_length; /* of the name without template arguments */

    /* Private. */
    struct catalog *catalog;
    GPtrArray *types;
    bool is_owner_known, is_in_library;
};

/* `function` may be an inlined call. The result is owned by the catalog. */
struct function_facts *function_facts_of(struct catalog *catalog, Dwarf_Die *function);

/* These two describe the origin. */
bool function_is_in_library(struct function_facts *function);
/* Of struct type: the return type, then the types of the parameters and variables. */
const GPtrArray *function_types(struct function_facts *function);
