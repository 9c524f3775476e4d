#include "tool/symbols/dwarf_names.h"

#include "tool/symbols/demangle.h"
#include "tool/symbols/dwarf_spelling.h"
#include "tool/symbols/intern.h"

enum { MAX_FORTRAN_SCOPES = 8, DW_LANG_CPP_17 = 0x2a, DW_LANG_CPP_20, DW_LANG_FORTRAN_18 = 0x2d };

struct dwarf_names {
    struct dwarf_scopes *scopes;
    GHashTable *known; /* by the address of the declaration */
};

struct dwarf_names *dwarf_names_new(void)
{
    struct dwarf_names *names = g_new(struct dwarf_names, 1);
    *names = (struct dwarf_names){dwarf_scopes_new(), g_hash_table_new(NULL, NULL)};
    return names;
}

void dwarf_names_free(struct dwarf_names *names)
{
    dwarf_scopes_free(names->scopes);
    g_hash_table_unref(names->known);
    g_free(names);
}

const char *dwarf_stated_name(Dwarf_Die *function)
{
    const char *mangled = dwarf_mangled_name(function);
    return mangled ? demangle_symbol(mangled) : intern(die_string(function, DW_AT_name));
}

static const char *fortran_name(struct dwarf_names *names, Dwarf_Die *declaration)
{
    g_autoptr(GString) name = g_string_new(dwarf_diename(declaration));
    Dwarf_Die scope = *declaration;
    for (int i = 0; i < MAX_FORTRAN_SCOPES && dwarf_scopes_parent(names->scopes, &scope, &scope); i++)
        if (dwarf_diename(&scope))
            g_string_prepend(g_string_prepend(name, "::"), dwarf_diename(&scope));
    return intern(name->str);
}

/* NULL in a language whose stated names are complete. */
static const char *work_out(struct dwarf_names *names, Dwarf_Die *unit, Dwarf_Die *function, Dwarf_Die *declaration)
{
    /* Link-time optimization inlines across languages. A partial unit, which dwz makes, states none. */
    Dwarf_Die own_unit;
    int language = dwarf_diecu(declaration, &own_unit, NULL, NULL) ? dwarf_srclang(&own_unit) : -1;
    switch (language > 0 ? language : dwarf_srclang(unit)) {
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case DW_LANG_CPP_17:
    case DW_LANG_CPP_20:
        return dwarf_spell_function(names->scopes, function);
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case DW_LANG_FORTRAN_18:
        return fortran_name(names, declaration);
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
        return demangle_ada(dwarf_diename(declaration));
    default:
        return NULL;
    }
}

const char *dwarf_names_function(struct dwarf_names *names, Dwarf_Die *unit, Dwarf_Die *function, const char **alias)
{
    const char *stated = dwarf_stated_name(function);
    Dwarf_Die declaration = dwarf_declaration(function);
    *alias = NULL;
    if (dwarf_mangled_name(function) || !dwarf_diename(&declaration))
        return stated;
    void *name;
    if (!g_hash_table_lookup_extended(names->known, declaration.addr, NULL, &name))
        g_hash_table_insert(names->known, declaration.addr,
                            name = (void *)work_out(names, unit, function, &declaration));
    *alias = name ? stated : NULL;
    return name ? name : stated;
}
