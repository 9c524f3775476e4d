#include "tool/symbols/dwarf_scopes.h"

#include <stdlib.h>

enum { MAX_NESTING = 512, NO_PARENT = -1 };

struct scope {
    Dwarf_Die die;
    int parent;
};

struct unit_scopes {
    GArray *scopes; /* in the order of the file, so a scope's descendants follow it */
    bool has_types;
};

struct dwarf_scopes {
    GHashTable *units; /* by Dwarf_CU */
};

static void free_unit(void *unit)
{
    g_array_unref(((struct unit_scopes *)unit)->scopes);
    g_free(unit);
}

struct dwarf_scopes *dwarf_scopes_new(void)
{
    struct dwarf_scopes *scopes = g_new(struct dwarf_scopes, 1);
    scopes->units = g_hash_table_new_full(NULL, NULL, NULL, free_unit);
    return scopes;
}

void dwarf_scopes_free(struct dwarf_scopes *scopes)
{
    g_hash_table_unref(scopes->units);
    g_free(scopes);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static void index_children(struct unit_scopes *unit, Dwarf_Die *die, int parent, int nesting)
{
    Dwarf_Die child;
    if (nesting == MAX_NESTING)
        return;
    DIE_EACH_CHILD (child, die) {
        int tag = dwarf_tag(&child);
        bool is_type = tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
                       tag == DW_TAG_enumeration_type;
        unit->has_types |= is_type || tag == DW_TAG_base_type || tag == DW_TAG_formal_parameter;
        if (is_type || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram) {
            g_array_append_vals(unit->scopes, &(struct scope){child, parent}, 1);
            index_children(unit, &child, (int)unit->scopes->len - 1, nesting + 1);
        } else if (tag == DW_TAG_lexical_block) {
            index_children(unit, &child, parent, nesting + 1);
        }
    }
}

static const struct unit_scopes *unit_of(struct dwarf_scopes *scopes, Dwarf_Die *die)
{
    struct unit_scopes *unit = g_hash_table_lookup(scopes->units, die->cu);
    if (unit)
        return unit;
    unit = g_new(struct unit_scopes, 1);
    *unit = (struct unit_scopes){g_array_new(FALSE, FALSE, sizeof(struct scope)), false};
    Dwarf_Die top;
    if (dwarf_diecu(die, &top, NULL, NULL))
        index_children(unit, &top, NO_PARENT, 0);
    g_hash_table_insert(scopes->units, die->cu, unit);
    return unit;
}

static int compare_to_scope(const void *die, const void *scope)
{
    uintptr_t a = (uintptr_t)((const Dwarf_Die *)die)->addr;
    uintptr_t b = (uintptr_t)((const struct scope *)scope)->die.addr;
    return (a > b) - (a < b);
}

static int parent_index(const GArray *scopes, const Dwarf_Die *die)
{
    const struct scope *found =
        scopes->len ? bsearch(die, scopes->data, scopes->len, sizeof(struct scope), compare_to_scope) : NULL;
    return found ? found->parent : NO_PARENT;
}

bool dwarf_scopes_parent(struct dwarf_scopes *scopes, Dwarf_Die *die, Dwarf_Die *parent)
{
    const GArray *all = unit_of(scopes, die)->scopes;
    int index = parent_index(all, die);
    if (index != NO_PARENT)
        *parent = g_array_index(all, struct scope, index).die;
    return index != NO_PARENT;
}

void dwarf_scopes_siblings(struct dwarf_scopes *scopes, Dwarf_Die *die, GArray *siblings)
{
    const GArray *all = unit_of(scopes, die)->scopes;
    int parent = parent_index(all, die);
    for (guint i = (guint)(parent + 1); i < all->len && g_array_index(all, struct scope, i).parent >= parent; i++)
        if (g_array_index(all, struct scope, i).parent == parent)
            g_array_append_val(siblings, g_array_index(all, struct scope, i).die);
}

bool dwarf_scopes_has_types(struct dwarf_scopes *scopes, Dwarf_Die *die)
{
    return unit_of(scopes, die)->has_types;
}
