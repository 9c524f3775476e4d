#include "tool/types/function_facts.h"

#include <string.h>

#include "tool/types/library.h"

static void free_facts(void *pointer)
{
    struct function_facts *facts = pointer;
    g_clear_pointer(&facts->types, g_ptr_array_unref);
    g_free(facts);
}

static struct function_facts *find_or_add(struct catalog *catalog, Dwarf_Die *die)
{
    if (!catalog->functions)
        catalog->functions = g_hash_table_new_full(NULL, NULL, NULL, free_facts);
    struct function_facts *facts = g_hash_table_lookup(catalog->functions, die->addr);
    if (facts)
        return facts;
    const char *name = die_name(die);
    facts = g_new(struct function_facts, 1);
    *facts = (struct function_facts){.die = *die, .name = name, .bare_length = strcspn(name, "<"), .catalog = catalog};
    g_hash_table_insert(catalog->functions, die->addr, facts);
    return facts;
}

struct function_facts *function_facts_of(struct catalog *catalog, Dwarf_Die *function)
{
    struct function_facts *facts = find_or_add(catalog, function);
    if (!facts->origin) {
        Dwarf_Die origin = die_origin(function);
        facts->origin = find_or_add(catalog, &origin);
    }
    return facts;
}

bool function_is_in_library(struct function_facts *function)
{
    struct function_facts *origin = function->origin;
    if (!origin->is_owner_known)
        origin->is_in_library = library_owns_die(&origin->die);
    origin->is_owner_known = true;
    return origin->is_in_library;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static void list_variables(struct catalog *catalog, Dwarf_Die *scope, GPtrArray *types, int depth)
{
    EACH_CHILD (die, scope) {
        if (die_is_variable(&die) && !dwarf_hasattr_integrate(&die, DW_AT_artificial))
            g_ptr_array_add(types, type_of(catalog, &die));
        else if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH)
            list_variables(catalog, &die, types, depth + 1);
    }
}

const GPtrArray *function_types(struct function_facts *function)
{
    struct function_facts *origin = function->origin;
    if (!origin->types) {
        origin->types = g_ptr_array_new();
        g_ptr_array_add(origin->types, type_of(origin->catalog, &origin->die));
        list_variables(origin->catalog, &origin->die, origin->types, 0);
    }
    return origin->types;
}
