#include "tool/symbols/definitions.h"

#include "tool/symbols/dwarf_names.h"
#include "tool/symbols/dwarf_scopes.h"
#include "tool/symbols/pe/pdb.h"
#include "tool/symbols/symbol_names.h"
#include "tool/symbols/symbol_table.h"

enum { MAX_NESTING = 64 };

struct walk {
    bool (*visit_entry)(struct walk *walk, Dwarf_Die *die);
    Dwarf_Die unit;
    struct dwarf_names *names;
    struct dwarf_scopes *scopes;
    function_visitor *visit_function;
    bool (*visit_type)(void *context, const struct defined_type *type);
    void *context;
};

bool definitions_each_symbol(const struct binary *binary, bool includes_local, function_visitor *visit, void *context)
{
    Dwfl_Module *module = binary_parts(binary)->module;
    struct symbol_names *names = symbol_names_new(module);
    struct elf_symbol symbol;
    bool is_done = false;
    for (int cursor = 0; !is_done && symbol_table_next(module, &cursor, &symbol);) {
        if (!symbol.name[0] || (symbol.is_local && !includes_local) ||
            (symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC))
            continue;
        struct source_frame function = symbol_names_get(names, symbol.name, symbol.address);
        is_done = visit(context, &function);
    }
    symbol_names_free(names);
    return is_done;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static bool walk_children(struct walk *walk, Dwarf_Die *parent, int nesting)
{
    Dwarf_Die die;
    DIE_EACH_CHILD (die, parent)
        if (walk->visit_entry(walk, &die) || (nesting < MAX_NESTING && dwarf_tag(&die) != DW_TAG_inlined_subroutine &&
                                              dwarf_haschildren(&die) > 0 && walk_children(walk, &die, nesting + 1)))
            return true;
    return false;
}

static bool walk_units(const struct binary *binary, struct walk *walk)
{
    Dwarf_Addr bias;
    Dwarf *dwarf = binary_parts(binary)->debug_info ? dwfl_module_getdwarf(binary_parts(binary)->module, &bias) : NULL;
    Dwarf_Die split;
    uint8_t kind;
    for (Dwarf_CU *cursor = NULL;
         dwarf && dwarf_get_units(dwarf, cursor, &cursor, NULL, &kind, &walk->unit, &split) == 0;) {
        if (kind == DW_UT_skeleton && split.addr)
            walk->unit = split;
        if (walk->unit.addr && walk_children(walk, &walk->unit, 0))
            return true;
    }
    return false;
}

static bool visit_if_function(struct walk *walk, Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_subprogram || dwarf_hasattr(die, DW_AT_declaration))
        return false;
    struct source_frame function = {.file = ""};
    function.function = dwarf_names_function(walk->names, &walk->unit, die, &function.alias);
    return function.function && walk->visit_function(walk->context, &function);
}

bool definitions_each_function(const struct binary *binary, function_visitor *visit, void *context)
{
    struct walk walk = {visit_if_function, .names = dwarf_names_new(), .visit_function = visit, .context = context};
    bool is_done = walk_units(binary, &walk);
    dwarf_names_free(walk.names);
    struct pdb *pdb = binary_parts(binary)->pdb;
    return is_done || (pdb && pdb_each_function(pdb, visit, context));
}

static const char *qualified_name(struct walk *walk, Dwarf_Die *type)
{
    if (!dwarf_diename(type))
        return NULL;
    g_autoptr(GString) name = g_string_new(dwarf_diename(type));
    Dwarf_Die scope = *type;
    for (int i = 0; i < MAX_NESTING && dwarf_scopes_parent(walk->scopes, &scope, &scope); i++)
        if (dwarf_diename(&scope) && dwarf_tag(&scope) != DW_TAG_subprogram)
            g_string_prepend(g_string_prepend(name, "::"), dwarf_diename(&scope));
    return intern(name->str);
}

static bool visit_if_type(struct walk *walk, Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type && tag != DW_TAG_union_type &&
        tag != DW_TAG_enumeration_type && tag != DW_TAG_base_type && tag != DW_TAG_typedef)
        return false;
    struct defined_type type = {.name = qualified_name(walk, die)};
    Dwarf_Die target;
    Dwarf_Word size;
    if (tag == DW_TAG_typedef && dwarf_peel_type(die, &target) == 0)
        type.target = qualified_name(walk, &target);
    if (dwarf_aggregate_size(die, &size) == 0)
        type.size = size;
    return type.name && walk->visit_type(walk->context, &type);
}

bool definitions_each_type(const struct binary *binary, bool (*visit)(void *context, const struct defined_type *type),
                           void *context)
{
    struct walk walk = {visit_if_type, .scopes = dwarf_scopes_new(), .visit_type = visit, .context = context};
    bool is_done = walk_units(binary, &walk);
    dwarf_scopes_free(walk.scopes);
    return is_done;
}
