#include "tool/symbols/symbol_names.h"

#include <string.h>

#include "tool/symbols/debug_info.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/symbol_table.h"

struct symbol_names {
    GHashTable *ada_units; /* the names of the top-level units; NULL in a binary without Ada */
    bool has_fortran;
    struct debug_info *debug_info; /* read only in a binary with Fortran; or NULL */
};

static bool is_fortran_file(const char *name)
{
    static const char *const extensions[] = {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08", NULL};
    const char *dot = strrchr(name, '.');
    g_autofree char *extension = g_ascii_strdown(dot ? dot : "", -1);
    return g_strv_contains(extensions, extension);
}

static bool shows_fortran(const struct elf_symbol *symbol)
{
    if (symbol->type == STT_FILE)
        return is_fortran_file(symbol->name);
    return symbol->name[0] == '_' &&
           (g_str_has_prefix(symbol->name, "_gfortran_") || (symbol->name[1] == '_' && strstr(symbol->name, "_MOD_")));
}

static char *top_level_unit(const char *name, size_t length)
{
    const char *separator = g_strstr_len(name, (gssize)length, "__");
    return g_strndup(name, separator ? (size_t)(separator - name) : length);
}

/* GNAT leaves each unit's name in its file symbol, its elaboration counter unit_E, its version words unitB and unitS,
 * or, for a unit that is one procedure, in _ada_unit. Returns the length of the name, which starts at `*name`. */
static size_t find_ada_unit(const struct elf_symbol *symbol, const char **name)
{
    *name = symbol->name + (g_str_has_prefix(symbol->name, "_ada_") ? strlen("_ada_") : 0);
    size_t length = strspn(*name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    const char *rest = *name + length;
    if (!g_ascii_islower(**name))
        return 0;
    if (symbol->type == STT_FILE)
        return g_str_has_suffix(rest, ".adb") || g_str_has_suffix(rest, ".ads") ? length : 0;
    if (symbol->type == STT_FUNC)
        return *name != symbol->name ? length : 0;
    if (strcmp(rest, "E") == 0 && rest[-1] == '_')
        return length - 1;
    return strcmp(rest, "B") == 0 || strcmp(rest, "S") == 0 ? length : 0;
}

static GHashTable *read_ada_units(Dwfl_Module *module)
{
    GHashTable *units = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct elf_symbol symbol;
    for (int cursor = 0; symbol_table_next(module, &cursor, &symbol);) {
        const char *name;
        size_t length = find_ada_unit(&symbol, &name);
        if (length)
            g_hash_table_add(units, top_level_unit(name, length));
    }
    return units;
}

struct symbol_names *symbol_names_new(Dwfl_Module *module)
{
    struct symbol_names *names = g_new0(struct symbol_names, 1);
    bool has_ada = false;
    struct elf_symbol symbol;
    for (int cursor = 0; symbol_table_next(module, &cursor, &symbol);) {
        has_ada |= symbol.name[0] == '_' && g_str_has_prefix(symbol.name, "__gnat_");
        names->has_fortran |= shows_fortran(&symbol);
    }
    names->ada_units = has_ada ? read_ada_units(module) : NULL;
    names->debug_info = names->has_fortran ? debug_info_open(module) : NULL;
    return names;
}

void symbol_names_free(struct symbol_names *names)
{
    g_clear_pointer(&names->ada_units, g_hash_table_unref);
    debug_info_close(names->debug_info);
    g_free(names);
}

static bool is_ada(const struct symbol_names *names, const char *symbol)
{
    if (!names->ada_units)
        return false;
    g_autofree char *unit = top_level_unit(symbol, strlen(symbol));
    return g_str_has_prefix(symbol, "_ada_") || (strstr(symbol, "__") && g_hash_table_contains(names->ada_units, unit));
}

struct source_frame symbol_names_get(struct symbol_names *names, const char *symbol, uint64_t address)
{
    const char *plain = demangle_symbol(symbol);
    const char *name = plain;
    if (is_ada(names, symbol)) {
        name = demangle_ada(symbol);
    } else if (names->has_fortran && !g_str_has_prefix(symbol, "_Z")) {
        /* Only DWARF has the name of the program, and the host of a contained procedure. It describes one function
         * at an address, so it cannot name the others that were merged with it. */
        struct source_frame described = debug_info_function_at(names->debug_info, address);
        const char *decoded = demangle_fortran(symbol);
        bool is_same = described.alias && (strcmp(plain, "MAIN__") == 0 || g_str_has_suffix(decoded, described.alias));
        name = is_same ? described.function : decoded;
    }
    return (struct source_frame){.function = name, .file = "", .alias = name != plain ? plain : NULL};
}
