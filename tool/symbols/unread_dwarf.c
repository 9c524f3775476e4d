#include "tool/symbols/unread_dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <glib.h>
#include <unistd.h>

#include "tool/symbols/elf_file.h"
#include "tool/symbols/zstd_sections.h"

static char *explain_unopened(const char *path)
{
    int fd = elf_file_open(path);
    if (fd < 0)
        return NULL;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    struct elf_summary summary = elf_file_summarize(fd);
    char *cause = NULL;
    if (zstd_sections_are_unreadable(elf))
        cause = g_strdup_printf("%s has zstd sections that cannot be decompressed; install libzstd, or link with "
                                "--compress-debug-sections=zlib",
                                path);
    else if (summary.has_dwarf || summary.is_cut_short)
        cause = g_strdup_printf("%s is damaged or cut short; copy or build it again", path);
    elf_end(elf);
    close(fd);
    return cause;
}

/* dwz moves what several binaries have in common to a file that they share. */
static char *explain_shared_file(Dwarf *dwarf)
{
    const char *name;
    const void *id;
    if (dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) > 0 && !dwarf_getalt(dwarf))
        return g_strdup_printf("part of it is in %s, which dwz made and which was not found; name its folder with "
                               "--symbols",
                               name);
    if (elf_find_section(dwarf_getelf(dwarf), ".debug_sup"))
        return g_strdup(
            "part of it is in a supplementary file of dwz -5, which libdw does not read; run dwz without -5");
    return NULL;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static char *explain_split_unit(Dwarf_Die *skeleton, const char *binary_path, unsigned missing, unsigned total)
{
    const char *name = text_attribute(skeleton, DW_AT_dwo_name), *folder = text_attribute(skeleton, DW_AT_comp_dir);
    name = name ? name : text_attribute(skeleton, DW_AT_GNU_dwo_name);
    g_autofree char *path = g_canonicalize_filename(name ? name : "?", folder && folder[0] == '/' ? folder : NULL);
    g_autofree char *package = g_strconcat(binary_path, ".dwp", NULL);
    g_autofree char *share = g_strdup_printf("the split DWARF of %u of its %u units", missing, total);
    if (g_file_test(package, G_FILE_TEST_EXISTS))
        return g_strdup_printf(
            "%s cannot be read from %s by libdw %s; keep the .dwo files, or use libdw 0.191 or later "
            "and a .dwp of the same build",
            share, package, dwfl_version(NULL));
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return g_strdup_printf("%s is missing, such as %s; put it back, or build without -gsplit-dwarf", share, path);
    if (!g_str_has_suffix(path, ".dwo"))
        return g_strdup_printf("%s is in object files, such as %s, where libdw does not read it; build with "
                               "-gsplit-dwarf=split, not =single",
                               share, path);
    return g_strdup_printf("%s is from another build or is unreadable, such as %s; build and record again, without "
                           "zstd compression or -fdebug-types-section",
                           share, path);
}

static char *explain_units(Dwarf *dwarf, const char *binary_path, const char *debug_path)
{
    unsigned total = 0, missing = 0;
    Dwarf_Die unit, content, example;
    uint8_t type;
    int end;
    for (Dwarf_CU *cursor = NULL; !(end = dwarf_get_units(dwarf, cursor, &cursor, NULL, &type, &unit, &content));) {
        total += type == DW_UT_compile || type == DW_UT_skeleton;
        if (type == DW_UT_skeleton && !content.addr && missing++ == 0)
            example = unit;
        if (!unit.addr)
            return g_strdup_printf("%s has DWARF that is damaged, or too new for libdw %s; build it again with "
                                   "-gdwarf-5 or -gdwarf-4",
                                   debug_path, dwfl_version(NULL));
    }
    if (end < 0 && elf_find_section(dwarf_getelf(dwarf), ".debug_info"))
        return g_strdup_printf("%s has damaged DWARF (%s); copy or build it again", debug_path, dwarf_errmsg(-1));
    return missing ? explain_split_unit(&example, binary_path, missing, total) : NULL;
}

char *unread_dwarf_explain(Dwfl_Module *module, const char *binary_path, const char *debug_path)
{
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (!dwarf)
        return explain_unopened(debug_path);
    char *cause = explain_shared_file(dwarf);
    if (!cause && zstd_sections_are_unreadable(dwarf_getelf(dwarf)))
        cause = explain_unopened(debug_path);
    return cause ? cause : explain_units(dwarf, binary_path, debug_path);
}
