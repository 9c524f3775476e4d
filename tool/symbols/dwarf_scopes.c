#include "tool/symbols/dwarf_scopes.h"

#include <stdlib.h>

#include "tool/symbols/die_walk.h"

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

static void index_unit(struct unit_scopes *unit, Dwarf_Die *die)
{
    int parents[MAX_NESTING + 1] = {NO_PARENT}; /* by depth */
    struct die_walk walk;
    for (die_walk_begin(&walk, die); die_walk_next(&walk);) {
        int tag = walk.tag;
        bool is_type = tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
                       tag == DW_TAG_enumeration_type;
        bool is_scope = is_type || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram;
        unit->has_types |= is_type || tag == DW_TAG_base_type || tag == DW_TAG_formal_parameter;
        parents[walk.depth + 1] = is_scope ? (int)unit->scopes->len : parents[walk.depth];
        if (is_scope)
            g_array_append_vals(unit->scopes, &(struct scope){walk.die, parents[walk.depth]}, 1);
        if (walk.depth + 1 == MAX_NESTING || !(is_scope || tag == DW_TAG_lexical_block))
            die_walk_skip_children(&walk);
    }
}

static const struct unit_scopes *unit_of(struct dwarf_scopes *scopes, Dwarf_Die *die)
{
    struct unit_scopes *unit = g_hash_table_lookup(scopes->units, die->cu);
    if (unit)
        return unit;
    unit = g_new(struct unit_scopes, 1);
    *unit = (struct unit_scopes){g_array_new(FALSE, FALSE, sizeof(struct scope)), false};
    index_unit(unit, die);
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
