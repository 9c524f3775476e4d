#include "tool/types/catalog.h"

#include <string.h>

#include "tool/symbols/die_walk.h"
#include "tool/symbols/ranges.h"

static GArray *new_dies(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
}

static guint hash_bare_name(const void *name)
{
    guint hash = 0;
    for (const unsigned char *at = name; *at && *at != '<'; at++)
        hash = hash * 33 + *at;
    return hash;
}

static gboolean equals_bare_name(const void *a, const void *b)
{
    size_t length = strcspn(a, "<");
    return length == strcspn(b, "<") && memcmp(a, b, length) == 0;
}

static void free_unit(void *pointer)
{
    struct unit_index *unit = pointer;
    g_hash_table_unref(unit->scopes);
    g_hash_table_unref(unit->by_name);
    g_array_unref(unit->unsorted);
    g_hash_table_unref(unit->instantiated);
    g_hash_table_unref(unit->imported);
    g_array_unref(unit->records);
    g_array_unref(unit->typedefs);
    g_array_unref(unit->inline_namespaces);
    g_clear_pointer(&unit->aliases, g_array_unref);
    g_array_unref(unit->globals);
    g_array_unref(unit->global_ranges);
    g_array_unref(unit->codeless);
    g_free(unit);
}

struct catalog *catalog_new(Dwarf *dwarf)
{
    struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){dwarf, g_hash_table_new_full(NULL, NULL, NULL, free_unit),
                                NULL,  g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                NULL,  g_ptr_array_new_with_free_func(g_free)};
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    g_hash_table_unref(catalog->units);
    g_hash_table_unref(catalog->types);
    g_clear_pointer(&catalog->functions, g_hash_table_unref);
    g_ptr_array_unref(catalog->owned);
    g_clear_pointer(&catalog->all_units, free_unit);
    g_free(catalog);
}

GArray *unit_named(const struct unit_index *unit, const char *name)
{
    for (guint i = 0; i < unit->unsorted->len; i++) {
        Dwarf_Die *die = &g_array_index(unit->unsorted, Dwarf_Die, i);
        const char *own = die_name(die);
        GArray *same = own[0] ? g_hash_table_lookup(unit->by_name, own) : NULL;
        if (own[0] && !same)
            g_hash_table_insert(unit->by_name, (void *)own, same = new_dies());
        if (same)
            g_array_append_val(same, *die);
    }
    g_array_set_size(unit->unsorted, 0);
    return g_hash_table_lookup(unit->by_name, name);
}

static void add_global(struct unit_index *unit, Dwarf_Die *variable)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) || dwarf_getlocation(&location, &operations, &count) != 0 ||
        count != 1)
        return;
    Dwarf_Addr address = operations->atom == DW_OP_addr ? operations->number : 0;
    if ((operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) &&
        dwarf_getlocation_attr(&location, operations, &indexed) == 0)
        dwarf_formaddr(&indexed, &address);
    Dwarf_Die type;
    Dwarf_Word size;
    if (!address || !die_follow(variable, DW_AT_type, &type) || dwarf_aggregate_size(&type, &size) != 0)
        return;
    ranges_add(unit->global_ranges, address, address + size, unit->globals->len);
    g_array_append_val(unit->globals, *variable);
}

static void add_instance(struct unit_index *unit, Dwarf_Die *function)
{
    Dwarf_Die origin = *function;
    /* Most instances are of a few functions, so this saves following the rest of the chain. */
    if (!die_follow(function, DW_AT_abstract_origin, &origin) ||
        !g_hash_table_contains(unit->instantiated, origin.addr))
        g_hash_table_add(unit->instantiated, die_origin(function).addr);
}

/* What an entry tells its children. */
struct parent {
    Dwarf_Die die;
    Dwarf_Die *kept; /* a lasting copy, once a child needs one */
    bool is_scope, is_in_function;
};

static void add_to_scope(struct unit_index *unit, Dwarf_Die *die, struct parent *parent)
{
    if (!parent->kept)
        g_ptr_array_add(unit->catalog->owned, parent->kept = g_memdup2(&parent->die, sizeof parent->die));
    g_hash_table_insert(unit->scopes, die->addr, parent->kept);
}

static void add_entry(struct unit_index *unit, struct die_walk *walk, struct parent *parent)
{
    Dwarf_Die *die = &walk->die;
    int tag = walk->tag;
    bool is_type =
        tag_is_record(tag) || tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type || tag == DW_TAG_base_type;
    if (unit->is_cpp && parent->is_scope && (is_type || tag == DW_TAG_namespace))
        add_to_scope(unit, die, parent);
    if (is_type || (tag == DW_TAG_variable && !parent->is_in_function))
        g_array_append_val(unit->unsorted, *die);
    if (tag_is_record(tag) && tag != DW_TAG_union_type && dwarf_bytesize(die) > 0)
        g_array_append_val(unit->records, *die);
    if (tag == DW_TAG_typedef && unit->is_cpp && !parent->is_in_function)
        g_array_append_val(unit->typedefs, *die);
    if (tag == DW_TAG_namespace && die_walk_has(walk, DW_AT_export_symbols))
        g_array_append_val(unit->inline_namespaces, *die);
    if (tag == DW_TAG_variable && die_walk_has(walk, DW_AT_location))
        add_global(unit, die);
    if (tag_is_function(tag) && die_walk_has(walk, DW_AT_abstract_origin))
        add_instance(unit, die);
    else if (tag_is_function(tag) && !die_walk_has_code(walk) && !die_walk_has(walk, DW_AT_declaration))
        g_array_append_val(unit->codeless, *die);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static void index_entries(struct unit_index *unit, Dwarf_Die *top, int import_depth)
{
    struct parent parents[MAX_DIE_DEPTH + 2] = {0}; /* by depth */
    struct die_walk walk;
    for (die_walk_begin(&walk, top); die_walk_next(&walk);) {
        struct parent *parent = &parents[walk.depth];
        add_entry(unit, &walk, parent);
        parent[1] = (struct parent){walk.die, NULL, walk.tag == DW_TAG_namespace || tag_is_record(walk.tag),
                                    parent->is_in_function || tag_is_function(walk.tag)};
        int depth = import_depth + walk.depth;
        /* dwz, which distributions run, moves the types that units share to partial units. */
        Dwarf_Die partial;
        if (depth >= MAX_DIE_DEPTH)
            die_walk_skip_children(&walk);
        else if (walk.tag == DW_TAG_imported_unit && die_follow(&walk.die, DW_AT_import, &partial) &&
                 dwarf_tag(&partial) == DW_TAG_partial_unit && g_hash_table_add(unit->imported, partial.addr))
            index_entries(unit, &partial, depth + 1);
    }
}

static struct unit_index *new_unit(struct catalog *catalog)
{
    struct unit_index *unit = g_new(struct unit_index, 1);
    *unit = (struct unit_index){
        .catalog = catalog,
        .imported = g_hash_table_new(NULL, NULL),
        .scopes = g_hash_table_new(NULL, NULL),
        .by_name = g_hash_table_new_full(hash_bare_name, equals_bare_name, NULL, (GDestroyNotify)g_array_unref),
        .unsorted = new_dies(),
        .records = new_dies(),
        .typedefs = new_dies(),
        .inline_namespaces = new_dies(),
        .globals = new_dies(),
        .global_ranges = ranges_new(),
        .codeless = new_dies(),
        .instantiated = g_hash_table_new(NULL, NULL)};
    return unit;
}

struct unit_index *catalog_unit_of(struct catalog *catalog, Dwarf_Die *die)
{
    struct unit_index *unit = g_hash_table_lookup(catalog->units, die->cu);
    if (unit)
        return unit;
    unit = new_unit(catalog);
    g_hash_table_insert(catalog->units, die->cu, unit);
    if (dwarf_diecu(die, &unit->die, NULL, NULL)) {
        int language = dwarf_srclang(&unit->die);
        unit->is_cpp =
            language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 && language != DW_LANG_C11;
        index_entries(unit, &unit->die, 0);
    }
    ranges_sort(unit->global_ranges);
    return unit;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static void index_outermost(struct unit_index *index, Dwarf_Die *parent, int depth)
{
    EACH_CHILD (die, parent) {
        if (dwarf_tag(&die) == DW_TAG_variable)
            add_global(index, &die);
        else if (die_is_record(&die) && dwarf_hasattr(&die, DW_AT_byte_size))
            g_array_append_val(index->unsorted, die);
        else if (dwarf_tag(&die) == DW_TAG_namespace && depth < MAX_DIE_DEPTH)
            index_outermost(index, &die, depth + 1);
    }
}

struct unit_index *catalog_all_units(struct catalog *catalog)
{
    if (catalog->all_units)
        return catalog->all_units;
    catalog->all_units = new_unit(catalog);
    Dwarf_Die die, split;
    uint8_t kind;
    for (Dwarf_CU *cursor = NULL;
         catalog->dwarf && dwarf_get_units(catalog->dwarf, cursor, &cursor, NULL, &kind, &die, &split) == 0;)
        if (die.addr)
            index_outermost(catalog->all_units, kind == DW_UT_skeleton && split.addr ? &split : &die, 0);
    ranges_sort(catalog->all_units->global_ranges);
    return catalog->all_units;
}

bool unit_global_at(const struct unit_index *unit, uint64_t address, Dwarf_Die *variable, uint64_t *offset)
{
    const struct range *range = ranges_find(unit->global_ranges, address);
    if (!range)
        return false;
    *variable = g_array_index(unit->globals, Dwarf_Die, range->value);
    *offset = address - range->start;
    return true;
}

void catalog_append_qualified(struct catalog *catalog, Dwarf_Die *die, GString *out)
{
    gssize start = (gssize)out->len;
    g_string_append(out, die_name(die));
    Dwarf_Die scope = *die;
    for (int depth = 0; depth < MAX_DIE_DEPTH; depth++) {
        Dwarf_Die declaration;
        if (die_follow(&scope, DW_AT_specification, &declaration))
            scope = declaration;
        Dwarf_Die *outer = g_hash_table_lookup(catalog_unit_of(catalog, &scope)->scopes, scope.addr);
        if (!outer)
            return;
        scope = *outer;
        if (die_name(&scope)[0])
            g_string_insert(g_string_insert(out, start, "::"), start, die_name(&scope));
    }
}
