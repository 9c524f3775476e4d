#include "tool/types/aliases.h"

#include <string.h>

#include "tool/symbols/intern.h"
#include "tool/types/spelling.h"

/* Names shorter than this are kept, because they are more informative than an alias. */
enum { MIN_REPLACED_LENGTH = 100 };

struct alias {
    const char *name, *replacement;
};

static int compare_aliases(const void *first, const void *second)
{
    const struct alias *a = first;
    const struct alias *b = second;
    int by_name = (int)strlen(b->name) - (int)strlen(a->name);
    int by_replacement = (int)strlen(a->replacement) - (int)strlen(b->replacement);
    return by_name ? by_name : by_replacement ? by_replacement : strcmp(a->replacement, b->replacement);
}

static void add_alias(struct catalog *catalog, struct unit_index *unit, Dwarf_Die *die, GArray *aliases)
{
    Dwarf_Die *scope = g_hash_table_lookup(unit->scopes, die->addr);
    struct type *type =
        (!scope || dwarf_tag(scope) == DW_TAG_namespace) && die_name(die)[0] != '_' ? type_from(catalog, die) : NULL;
    if (!type_is(type, TYPE_RECORD) || !strchr(die_name(&type->die), '<') || strchr(die_name(die), '<') ||
        strlen(type_name(type)) < MIN_REPLACED_LENGTH)
        return;
    g_autoptr(GString) name = g_string_new("");
    catalog_append_qualified(catalog, die, name);
    g_array_append_vals(aliases, &(struct alias){type_name(type), spelling_normalize(name->str)}, 1);
}

static GArray *find_aliases(struct catalog *catalog, struct unit_index *unit)
{
    GArray *aliases = g_array_new(FALSE, FALSE, sizeof(struct alias));
    for (guint i = 0; i < unit->typedefs->len; i++)
        add_alias(catalog, unit, &g_array_index(unit->typedefs, Dwarf_Die, i), aliases);
    g_array_sort(aliases, compare_aliases);
    for (guint i = 0; i < unit->inline_namespaces->len; i++) {
        g_autofree char *name =
            g_strdup_printf("::%s::", die_name(&g_array_index(unit->inline_namespaces, Dwarf_Die, i)));
        g_array_append_vals(aliases, &(struct alias){intern(name), "::"}, 1);
    }
    return aliases;
}

const char *aliases_shorten(struct catalog *catalog, Dwarf_Die *die, const char *name)
{
    if (!strchr(name, ':') && !strchr(name, '<'))
        return name;
    struct unit_index *unit = catalog_unit_of(catalog, die);
    if (!unit->aliases)
        unit->aliases = find_aliases(catalog, unit);
    g_autoptr(GString) text = g_string_new(name);
    for (guint i = 0; i < unit->aliases->len; i++) {
        const struct alias *alias = &g_array_index(unit->aliases, struct alias, i);
        g_string_replace(text, alias->name, alias->replacement, 0);
    }
    return intern(text->str);
}
