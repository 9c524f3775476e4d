/* Lists the functions of a binary that match the patterns of a call filter. The library runs this command. */
#include <elfutils/libdwfl.h>
#include <stdio.h>

#include "settings/patterns.h"
#include "tool/cli/cli.h"
#include "tool/symbols/binary.h"
#include "tool/symbols/function_pattern.h"
#include "tool/symbols/symbol_names.h"
#include "tool/symbols/symbol_table.h"

static int compare_offsets(const void *first, const void *second)
{
    uint64_t a = ((const struct selected_function *)first)->offset;
    uint64_t b = ((const struct selected_function *)second)->offset;
    return (a > b) - (a < b);
}

static void gather(Dwfl_Module *module, const char *watched, const char *skipped, const char *never_muted,
                   GArray *found)
{
    struct symbol_names *names = symbol_names_new(module);
    struct elf_symbol symbol;
    for (int cursor = 0; symbol_table_next(module, &cursor, &symbol);) {
        if (!symbol.name[0] || !symbol.has_address || symbol.type != STT_FUNC)
            continue;
        struct source_frame shown = symbol_names_get(names, symbol.name, symbol.address);
        struct selected_function function = {symbol.address, function_matches(watched, &shown),
                                             function_matches(never_muted, &shown), function_matches(skipped, &shown)};
        if (function.is_watched || function.is_never_muted || function.is_skipped)
            g_array_append_val(found, function);
    }
    symbol_names_free(names);
}

int select_main(struct invocation *invocation)
{
    if (invocation->operand_count != 3 && invocation->operand_count != 4)
        return cli_fail(invocation, "select needs a binary and two or three lists of patterns");
    const char *path = invocation->operands[0];
    Dwfl *session;
    Dwfl_Module *module = binary_open_module(path, -1, &session);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct selected_function));
    if (module)
        gather(module, invocation->operands[1], invocation->operands[2],
               invocation->operand_count > 3 ? invocation->operands[3] : "", found);
    dwfl_end(session);
    g_array_sort(found, compare_offsets);
    if (found->len > 0)
        fwrite(found->data, sizeof(struct selected_function), found->len, stdout);
    return module ? STATUS_DONE : cli_fail(invocation, "%s is not a readable ELF file", path);
}
