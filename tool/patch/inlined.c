#include "tool/patch/inlined.h"

#include "tool/symbols/dwarf_names.h"
#include "tool/symbols/function_pattern.h"

enum { MAX_DEPTH = 256 };

struct search {
    const char *patterns;
    struct dwarf_names *names;
    Dwarf_Die unit;
    GHashTable *seen; /* of entries, and of names */
    GPtrArray *found;
};

static void consider(struct search *search, Dwarf_Die *copy)
{
    Dwarf_Die origin;
    if (!die_follow(copy, DW_AT_abstract_origin, &origin) || !g_hash_table_add(search->seen, origin.addr))
        return;
    struct source_frame frame = {.file = ""};
    frame.function = dwarf_names_function(search->names, &search->unit, copy, &frame.alias);
    if (frame.function && function_matches(search->patterns, &frame) &&
        g_hash_table_add(search->seen, (void *)frame.function))
        g_ptr_array_add(search->found, (void *)frame.function);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void search_scope(struct search *search, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    DIE_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine)
            consider(search, &child);
        if (depth < MAX_DEPTH && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
                                  tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module))
            search_scope(search, &child, depth + 1);
    }
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

GPtrArray *inlined_functions(const struct code_file *file, const char *patterns)
{
    struct search search = {patterns, dwarf_names_new(), .seen = g_hash_table_new(NULL, NULL), g_ptr_array_new()};
    Dwarf *dwarf = patterns[0] ? dwfl_module_getdwarf(file->module, &(Dwarf_Addr){0}) : NULL;
    Dwarf_Die split;
    for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &search.unit, &split) == 0;)
        if (search.unit.addr)
            search_scope(&search, split.addr && dwarf_tag(&split) == DW_TAG_compile_unit ? &split : &search.unit, 0);
    dwarf_names_free(search.names);
    g_hash_table_unref(search.seen);
    g_ptr_array_sort(search.found, compare_names);
    return search.found;
}
