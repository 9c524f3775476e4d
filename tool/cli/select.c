/* Lists the functions of a binary that match the patterns of a call filter. The library runs this command. */
#include <elfutils/libdwfl.h>
#include <stdio.h>

#include "settings/patterns.h"
#include "tool/cli/cli.h"
#include "tool/symbols/demangle.h"

static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo,
                                         .section_address = dwfl_offline_section_address};

static int compare_offsets(const void *first, const void *second)
{
    uint64_t a = ((const struct selected_function *)first)->offset;
    uint64_t b = ((const struct selected_function *)second)->offset;
    return (a > b) - (a < b);
}

static void gather(Dwfl_Module *module, const char *watched, const char *skipped, GArray *found)
{
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || !name[0] || symbol.st_value == 0 || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        struct text shown = text_of(demangle_symbol(name));
        struct selected_function function = {address, patterns_match(watched, shown), patterns_match(skipped, shown)};
        if (function.is_watched || function.is_skipped)
            g_array_append_val(found, function);
    }
}

static int run(struct invocation *invocation)
{
    if (invocation->operand_count != 3)
        return cli_refuse(invocation, "select needs a binary and two lists of patterns");
    const char *path = invocation->operands[0];
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_elf(session, path, path, -1, 0, true) : NULL;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct selected_function));
    if (module && dwfl_report_end(session, NULL, NULL) == 0)
        gather(module, invocation->operands[1], invocation->operands[2], found);
    dwfl_end(session);
    g_array_sort(found, compare_offsets);
    if (found->len > 0)
        fwrite(found->data, sizeof(struct selected_function), found->len, stdout);
    return module ? STATUS_DONE : cli_refuse(invocation, "%s is not a readable ELF file", path);
}

const struct command select_command = {
    .name = "select",
    .operands = "BINARY WATCHED SKIPPED",
    .example = "spall-alloc select ./app frame 'std::*'",
    .flags = (const struct flag[]){{0}},
    .usage_status = STATUS_BAD_INPUT,
    .run = run,
};
