#include "tool/symbols/sources.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "tool/symbols/binary.h"

static bool unit_includes(Dwarf_Die *unit, const struct os_file_id *file, GHashTable *seen)
{
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(unit, &files, &count) != 0)
        return false;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL);
        if (!name)
            continue;
        char *path = g_build_filename(folder && name[0] != '/' ? folder : "", name, NULL);
        if (g_hash_table_add(seen, path) && os_path_is(path, file))
            return true;
    }
    return false;
}

bool sources_include(const char *path, const struct os_file_id *file)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Dwfl *session;
    Dwarf_Addr bias;
    Dwfl_Module *module = binary_open_module(path, -1, &session);
    Dwarf *dwarf = module ? dwfl_module_getdwarf(module, &bias) : NULL;
    bool is_found = false;
    Dwarf_Die unit;
    for (Dwarf_CU *cursor = NULL;
         dwarf && !is_found && dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &unit, NULL) == 0;)
        is_found = unit_includes(&unit, file, seen);
    dwfl_end(session);
    return is_found;
}
