#include "backtrace/symbol_table.h"

#include <string.h>

#include "backtrace/demangle.h"
#include "backtrace/ranges.h"

struct symbol_table {
    GArray *ranges; /* the values are names */
};

struct candidate {
    uint64_t start, end;
    const char *name;
    bool is_local;
};

/* Sorts the best known of a function's aliases last: the exported one, with the fewest underscores, the shortest. */
static int compare_aliases(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->is_local != b->is_local)
        return a->is_local ? -1 : 1;
    int underscores = (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
    int length = (int)strcspn(b->name, "@") - (int)strcspn(a->name, "@");
    return underscores ? underscores : length ? length : strcmp(b->name, a->name);
}

struct symbol_table *symbol_table_read(Dwfl_Module *module)
{
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);
        if (!name || !name[0] || symbol.st_value == 0 ||
            (GELF_ST_TYPE(symbol.st_info) != STT_FUNC && GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC))
            continue;
        /* An undefined function with a value is the stub that stands for its address in a non-PIE program. */
        uint64_t size = section == SHN_UNDEF ? 1 : MAX(symbol.st_size, 1);
        struct candidate candidate = {address, address + size, name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL};
        g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_aliases);
    struct symbol_table *table = g_new(struct symbol_table, 1);
    table->ranges = ranges_new();
    for (guint i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        ranges_add(table->ranges, candidate->start, candidate->end, (uintptr_t)candidate->name);
    }
    ranges_sort(table->ranges);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    g_array_unref(table->ranges);
    g_free(table);
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct range *range = ranges_find(table->ranges, address);
    return range ? demangle_symbol((const char *)(uintptr_t)range->value) : NULL;
}
