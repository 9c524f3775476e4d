#include "tool/symbols/pe/pe_symbols.h"

#include "tool/symbols/ranges.h"

/* mingw's compilers reach a variable that may be in another DLL through a word of this name. */
#define POINTER_PREFIX ".refptr."

enum { THUNK_SIZE = 6, REX_W = 0x48 };

/* The linker makes a `jmp *slot(%rip)` for each import that is called as if it were local. A compiler's own tail call
 * through a slot has a prefix, which the unwinder requires. */
static void find_thunks(const struct pe_file *file, const GArray *functions, const GArray *imports, GArray *symbols)
{
    g_autoptr(GHashTable) by_slot = g_hash_table_new(NULL, NULL);
    EACH_ELEMENT (const struct pe_symbol, import, imports)
        g_hash_table_insert(by_slot, GUINT_TO_POINTER(import->address), (void *)import->name);
    EACH_ELEMENT (const struct pe_section, section, file->sections) {
        if (!section->is_code || section->stored_size < THUNK_SIZE)
            continue;
        const uint8_t *start = file->data + section->offset, *end = start + section->stored_size;
        for (const uint8_t *at = start; (at = memmem(at, (size_t)(end - at), "\xff\x25", 2)) && end - at >= THUNK_SIZE;
             at++) {
            uint32_t address = section->address + (uint32_t)(at - start);
            const char *name = g_hash_table_lookup(by_slot, GUINT_TO_POINTER(address + THUNK_SIZE + pe_u32(at + 2)));
            if (name && (at == start || at[-1] != REX_W) && !ranges_find(functions, address))
                g_array_append_val(symbols, ((struct pe_symbol){name, address, .kind = PE_SYMBOL_THUNK}));
        }
    }
}

/* By address. A thunk comes first. Symbols of one name are neighbours, a function before a label, and the global one
 * first. */
static int compare_symbols(const void *first, const void *second)
{
    const struct pe_symbol *a = first, *b = second;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    int thunks = (b->kind == PE_SYMBOL_THUNK) - (a->kind == PE_SYMBOL_THUNK);
    int names = strcmp(a->name, b->name);
    int kinds = (int)a->kind - (int)b->kind;
    return thunks ? thunks : names ? names : kinds ? kinds : a->is_local - b->is_local;
}

/* A label is assembly code, or something that the linker put among the code, such as a mark where a section starts. */
static bool is_redundant(const struct pe_symbol *symbol, const GArray *functions, bool has_function_there)
{
    if (symbol->kind != PE_SYMBOL_LABEL)
        return false;
    const struct range *function = ranges_find(functions, symbol->address);
    return has_function_there || (function ? function->start != symbol->address : symbol->is_local);
}

/* Keeps the useful ones of the symbols at one address. */
static void add_aliases(struct pe_symbols *symbols, const struct pe_symbol *aliases, size_t count,
                        const GArray *functions)
{
    bool has_function = false;
    for (size_t i = 0; i < count; i++)
        has_function |= aliases[i].kind == PE_SYMBOL_FUNCTION;
    for (size_t i = 0; i < (aliases->kind == PE_SYMBOL_THUNK ? 1 : count); i++) {
        struct pe_symbol symbol = aliases[i];
        bool is_slot = g_str_has_prefix(symbol.name, POINTER_PREFIX);
        bool is_repeat = i > 0 && strcmp(symbol.name, aliases[i - 1].name) == 0;
        if (is_repeat || is_redundant(&symbol, functions, has_function))
            continue;
        symbol.name += is_slot ? strlen(POINTER_PREFIX) : 0;
        symbol.kind = symbol.kind == PE_SYMBOL_LABEL ? PE_SYMBOL_FUNCTION : symbol.kind;
        g_array_append_val(is_slot ? symbols->slots : symbols->defined, symbol);
    }
}

static uint64_t next_function_start(const GArray *functions, uint32_t address)
{
    guint low = 0;
    for (guint high = functions->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(functions, struct range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < functions->len ? g_array_index(functions, struct range, low).start : UINT32_MAX;
}

/* A function ends where the unwind table says. Anything else ends at the next thing that is known, so no symbol covers
 * a function that lacks one. */
static void set_sizes(const struct pe_file *file, const GArray *functions, GArray *symbols)
{
    uint64_t next = UINT32_MAX;
    for (guint i = symbols->len; i-- > 0;) {
        struct pe_symbol *symbol = &g_array_index(symbols, struct pe_symbol, i);
        if (i + 1 < symbols->len && symbol[1].address != symbol->address)
            next = symbol[1].address;
        const struct pe_section *section = pe_section_at(file, symbol->address);
        const struct range *function = ranges_find(functions, symbol->address);
        uint64_t end = MIN(next, next_function_start(functions, symbol->address));
        end = MIN(end, section ? (uint64_t)section->address + section->size : symbol->address);
        symbol->size = (uint32_t)((function ? function->end : end) - symbol->address);
    }
}

struct pe_symbols pe_symbols_read(const struct pe_file *file, const struct pe_file *debug_file, const GArray *functions)
{
    struct pe_symbols symbols = {g_array_new(FALSE, FALSE, sizeof(struct pe_symbol)),
                                 g_array_new(FALSE, FALSE, sizeof(struct pe_symbol))};
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct pe_symbol));
    pe_read_imports(file, symbols.slots);
    find_thunks(file, functions, symbols.slots, all);
    pe_read_exports(file, all);
    pe_read_coff_symbols(debug_file->symbol_count ? debug_file : file, all);
    g_array_sort(all, compare_symbols);
    const struct pe_symbol *sorted = (const void *)all->data;
    for (guint first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && sorted[end].address == sorted[first].address)
            end++;
        add_aliases(&symbols, sorted + first, end - first, functions);
    }
    set_sizes(file, functions, symbols.defined);
    return symbols;
}

void pe_symbols_clear(struct pe_symbols *symbols)
{
    g_array_unref(symbols->defined);
    g_array_unref(symbols->slots);
}
