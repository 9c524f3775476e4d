#include "tool/symbols/symbol_table.h"

#include <string.h>

#include "tool/symbols/demangle.h"
#include "tool/symbols/intern.h"
#include "tool/symbols/ranges.h"
#include "tool/symbols/symbol_names.h"

enum { MAX_MERGED_LENGTH = 100 };

struct symbol_table {
    GArray *candidates;
    GArray *ranges; /* the values are indexes of candidates */
    struct symbol_names *names;
};

struct candidate {
    uint64_t start, end;
    const char *name;
    bool is_local;
};

bool symbol_table_next(Dwfl_Module *module, int *cursor, struct elf_symbol *symbol)
{
    /* Entry 0 is always the null symbol. */
    for (int count = dwfl_module_getsymtab(module); ++*cursor < count;) {
        GElf_Sym entry;
        GElf_Addr address;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(module, *cursor, &entry, &address, &section, NULL, NULL);
        if (!name)
            continue;
        *symbol = (struct elf_symbol){.name = name,
                                      .address = address,
                                      .size = entry.st_size,
                                      .type = GELF_ST_TYPE(entry.st_info),
                                      .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                                      .is_defined = section != SHN_UNDEF,
                                      .has_address = entry.st_value != 0};
        return true;
    }
    return false;
}

/* Sorts by address, with a function's preferred alias last: exported, then fewest leading underscores, then
 * shortest. */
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
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    struct elf_symbol symbol;
    for (int cursor = 0; symbol_table_next(module, &cursor, &symbol);) {
        if (!symbol.name[0] || !symbol.has_address || (symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC))
            continue;
        /* An undefined function here is a PLT stub in a non-PIE program, and only its first byte is named. */
        uint64_t size = symbol.is_defined ? MAX(symbol.size, 1) : 1;
        struct candidate candidate = {symbol.address, symbol.address + size, symbol.name, symbol.is_local};
        g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_aliases);
    struct symbol_table *table = g_new(struct symbol_table, 1);
    table->candidates = candidates;
    table->ranges = ranges_new();
    table->names = symbol_names_new(module);
    for (guint i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        ranges_add(table->ranges, candidate->start, candidate->end, i);
    }
    ranges_sort(table->ranges);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    g_array_unref(table->candidates);
    g_array_unref(table->ranges);
    symbol_names_free(table->names);
    g_free(table);
}

void symbol_table_name_frame(const struct symbol_table *table, uint64_t address, struct source_frame *frame)
{
    const struct range *range = ranges_find(table->ranges, address);
    if (!range)
        return;
    const struct candidate *best = &g_array_index(table->candidates, struct candidate, range->value);
    struct source_frame named = symbol_names_get(table->names, best->name, best->start);
    g_autoptr(GString) name = g_string_new(named.function);
    /* Identical static functions that the compiler folded share an address, so all their names are listed.
     * Names that start with an underscore are skipped as a library's internal aliases. */
    const char *last = named.function;
    for (size_t back = 1; best->is_local && back <= range->value && (best - back)->start == best->start; back++) {
        const char *other = symbol_names_get(table->names, (best - back)->name, best->start).function;
        if (other == last || other[0] == '_')
            continue;
        bool is_too_long = name->len > MAX_MERGED_LENGTH;
        g_string_append_printf(name, " or %s", is_too_long ? "others" : other);
        if (is_too_long)
            break;
        last = other;
    }
    frame->function = intern(name->str);
    frame->alias = named.alias;
}

bool symbol_table_extent(const struct symbol_table *table, uint64_t address, struct symbol_extent *extent)
{
    const struct range *range = ranges_find(table->ranges, address);
    if (!range)
        return false;
    const struct candidate *best = &g_array_index(table->candidates, struct candidate, range->value);
    *extent = (struct symbol_extent){best->start, best->end, best->name, false};
    for (size_t back = 1; !extent->is_shared && back <= range->value && (best - back)->start == best->start; back++) {
        const char *other = demangle_symbol((best - back)->name);
        extent->is_shared = other != demangle_symbol(best->name) && (other[0] != '_' || strchr(other, '('));
    }
    return true;
}
