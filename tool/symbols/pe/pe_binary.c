#include "tool/symbols/pe/pe_binary.h"

#include "tool/symbols/die.h"
#include "tool/symbols/pe/elf_view.h"
#include "tool/symbols/pe/pdb.h"
#include "tool/symbols/pe/pe_search.h"
#include "tool/symbols/pe/windows_modules.h"

struct pe_binary {
    struct pe_file *file;
    GArray *functions;
    struct elf_view view;
    struct pdb *pdb;
};

static bool is_runtime_unit(Dwarf_Die *unit)
{
    const char *name = dwarf_diename(unit), *folder = die_string(unit, DW_AT_comp_dir);
    g_autofree char *path = g_strconcat(folder ? folder : "", "/", name, NULL);
    return windows_source_is_runtime(path) || strstr(path, "/libstdc++-v3/");
}

bool pe_has_own_dwarf(Dwfl_Module *module)
{
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    Dwarf_Die unit;
    for (Dwarf_CU *cursor = NULL; dwarf && dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr && !is_runtime_unit(&unit))
            return true;
    return false;
}

/* Returns what is wrong with the debug information, or NULL. */
static const char *open_view(struct pe_binary *binary, const struct binary_identity *identity)
{
    const struct pe_file *file = binary->file;
    const char *problem = NULL;
    struct pe_file *separate = pe_has_dwarf(file) ? NULL : pe_search_debug_file(file, identity, &problem);
    const struct pe_file *debug_file = separate ? separate : file;
    struct pe_symbols symbols = pe_symbols_read(file, debug_file, binary->functions);
    Dwarf_Addr bias;
    if (!elf_view_open(&binary->view, file, debug_file, &symbols)) {
        binary->view.module = NULL;
    } else if (file->is_cut_short || (pe_has_dwarf(debug_file) && !dwfl_module_getdwarf(binary->view.module, &bias))) {
        g_autofree char *text = g_strdup_printf("%s is damaged or cut short; copy or build it again",
                                                file->is_cut_short ? file->path : debug_file->path);
        problem = intern(text);
    }
    pe_symbols_clear(&symbols);
    pe_file_close(separate);
    return problem;
}

struct pe_binary *pe_binary_open(const struct binary_identity *places, size_t count, struct binary_parts *parts,
                                 const char **error)
{
    struct pe_file *file = pe_search_binary(places, count, &parts->modified_ns, error);
    if (!file)
        return NULL;
    struct pe_binary *binary = g_new(struct pe_binary, 1);
    *binary = (struct pe_binary){.file = file, .functions = pe_read_functions(file)};
    const char *problem = open_view(binary, places), *pdb_problem = NULL;
    if (!binary->view.module) {
        *error = "is not a readable PE file";
        pe_binary_close(binary);
        return NULL;
    }
    const char *pdb_path = file->pdb_path ? pe_search_pdb(file, places, &pdb_problem) : NULL;
    parts->pdb = binary->pdb = pdb_path ? pdb_open(pdb_path, binary->functions) : NULL;
    parts->module = binary->view.module;
    parts->image_base = file->image_base;
    parts->is_windows = true;
    /* Every DLL of Windows names a PDB that hardly anyone has, and its exports are enough. */
    parts->unread_dwarf = problem ? problem : pdb_problem;
    if (windows_module_is_system(places->path) && !file->is_cut_short)
        parts->unread_dwarf = NULL;
    return binary;
}

void pe_binary_close(struct pe_binary *binary)
{
    pdb_close(binary->pdb);
    elf_view_close(&binary->view);
    g_array_unref(binary->functions);
    pe_file_close(binary->file);
    g_free(binary);
}
