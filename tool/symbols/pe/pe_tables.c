#include "tool/symbols/pe/pe_tables.h"

#include "tool/symbols/intern.h"
#include "tool/symbols/ranges.h"

/* Offsets of fields. */
enum {
    SYMBOL_VALUE = 8,
    SYMBOL_SECTION = 12,
    SYMBOL_TYPE = 14,
    SYMBOL_CLASS = 16,
    SYMBOL_EXTRA_ENTRIES = 17,
    EXPORTS_ADDRESS_COUNT = 20,
    EXPORTS_NAME_COUNT = 24,
    EXPORTS_ADDRESSES = 28,
    EXPORTS_NAMES = 32,
    EXPORTS_ORDINALS = 36,
    EXPORTS_SIZE = 40,
    IMPORTS_NAMES = 0,
    IMPORTS_SLOTS = 16,
    IMPORTS_SIZE = 20,
    IMPORT_NAME = 2,
    FUNCTION_END = 4,
    FUNCTION_UNWIND_INFO = 8,
    FUNCTION_SIZE = 12,
};

enum { CLASS_EXTERNAL = 2, CLASS_STATIC = 3, TYPE_FUNCTION = 0x20, UNWIND_IS_CHAINED = 0x20 };

/* Damaged descriptors could all list the same long table. */
enum { MAX_IMPORTS = 1 << 20 };

static const char *coff_name(const struct pe_file *file, const uint8_t *entry)
{
    if (pe_u32(entry) == 0)
        return pe_long_name(file, pe_u32(entry + sizeof(uint32_t)));
    g_autofree char *name = g_strndup((const char *)entry, COFF_SHORT_NAME);
    return intern(name);
}

/* Debian's static libraries lack their local symbols, but have a section for each function. A short suffix, as in
 * .text$mn, only sorts the sections. Returns any other name as it is. */
static const char *function_of_section(const char *name)
{
    enum { MAX_SORTING_SUFFIX = 4 };
    static const char *const prefixes[] = {".text$", ".text.startup."};
    for (size_t i = 0; name && i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]) && strlen(name) > strlen(prefixes[i]) + MAX_SORTING_SUFFIX)
            return name + strlen(prefixes[i]);
    return name;
}

void pe_read_coff_symbols(const struct pe_file *file, GArray *symbols)
{
    for (uint64_t i = 0; i < file->symbol_count; i++) {
        const uint8_t *entry = file->data + file->symbols_offset + i * COFF_SYMBOL_SIZE;
        unsigned number = pe_u16(entry + SYMBOL_SECTION), class = entry[SYMBOL_CLASS];
        i += entry[SYMBOL_EXTRA_ENTRIES];
        if (number == 0 || number > file->sections->len || (class != CLASS_EXTERNAL && class != CLASS_STATIC))
            continue;
        const struct pe_section *section = &g_array_index(file->sections, struct pe_section, number - 1);
        const char *name = function_of_section(coff_name(file, entry));
        /* Each object file leaves symbols that are named after its sections. */
        if (!name || !name[0] || (name[0] == '.' && !g_str_has_prefix(name, ".refptr.")) ||
            pe_u32(entry + SYMBOL_VALUE) >= section->size)
            continue;
        struct pe_symbol symbol = {name, section->address + pe_u32(entry + SYMBOL_VALUE),
                                   .kind = !section->is_code                              ? PE_SYMBOL_VARIABLE
                                           : pe_u16(entry + SYMBOL_TYPE) == TYPE_FUNCTION ? PE_SYMBOL_FUNCTION
                                                                                          : PE_SYMBOL_LABEL,
                                   .is_local = class == CLASS_STATIC};
        g_array_append_val(symbols, symbol);
    }
}

void pe_read_exports(const struct pe_file *file, GArray *symbols)
{
    uint32_t start = file->directories[PE_EXPORTS].address;
    const uint8_t *header = start ? pe_bytes_at(file, start, EXPORTS_SIZE) : NULL;
    if (!header)
        return;
    uint64_t count = pe_u32(header + EXPORTS_NAME_COUNT), address_count = pe_u32(header + EXPORTS_ADDRESS_COUNT);
    const uint8_t *addresses = pe_bytes_at(file, pe_u32(header + EXPORTS_ADDRESSES), address_count * sizeof(uint32_t));
    const uint8_t *names = pe_bytes_at(file, pe_u32(header + EXPORTS_NAMES), count * sizeof(uint32_t));
    const uint8_t *ordinals = pe_bytes_at(file, pe_u32(header + EXPORTS_ORDINALS), count * sizeof(uint16_t));
    for (uint64_t i = 0; addresses && names && ordinals && i < count; i++) {
        size_t ordinal = pe_u16(ordinals + i * sizeof(uint16_t));
        uint32_t address = ordinal < address_count ? pe_u32(addresses + ordinal * sizeof(uint32_t)) : 0;
        const char *name = pe_string_at(file, pe_u32(names + i * sizeof(uint32_t)));
        const struct pe_section *section = pe_section_at(file, address);
        /* An address inside the table is the name of another DLL's function, to which this export is forwarded. */
        if (!name || !section || address - start < file->directories[PE_EXPORTS].size)
            continue;
        struct pe_symbol symbol = {name, address, .kind = section->is_code ? PE_SYMBOL_FUNCTION : PE_SYMBOL_VARIABLE};
        g_array_append_val(symbols, symbol);
    }
}

void pe_read_imports(const struct pe_file *file, GArray *symbols)
{
    const uint8_t *dll;
    unsigned count = 0;
    for (uint64_t at = file->directories[PE_IMPORTS].address;
         (dll = pe_bytes_at(file, at, IMPORTS_SIZE)) && pe_u32(dll + IMPORTS_SLOTS); at += IMPORTS_SIZE) {
        uint32_t slots = pe_u32(dll + IMPORTS_SLOTS);
        uint64_t names = pe_u32(dll + IMPORTS_NAMES) ? pe_u32(dll + IMPORTS_NAMES) : slots;
        const uint8_t *entry;
        for (uint32_t step = 0;
             count++ < MAX_IMPORTS && (entry = pe_bytes_at(file, names + step, sizeof(uint64_t))) && pe_u64(entry);
             step += sizeof(uint64_t)) {
            /* An import by ordinal has its top bit set, and no name. */
            const char *name = pe_u64(entry) <= INT32_MAX ? pe_string_at(file, pe_u64(entry) + IMPORT_NAME) : NULL;
            if (name)
                g_array_append_val(symbols, ((struct pe_symbol){name, slots + step, .kind = PE_SYMBOL_FUNCTION}));
        }
    }
}

/* Microsoft's compiler gives one function several entries. Each but the first ends with a copy of an earlier one. */
static bool continues(const struct pe_file *file, const uint8_t *entry, const struct range *function)
{
    enum { CODE_COUNT = 2, CODES = 4 };
    uint64_t address = pe_u32(entry + FUNCTION_UNWIND_INFO);
    const uint8_t *info = function->end == pe_u32(entry) ? pe_bytes_at(file, address, CODES) : NULL;
    if (!info || !(info[0] & UNWIND_IS_CHAINED))
        return false;
    uint64_t code_count = (info[CODE_COUNT] + 1U) & ~1U;
    const uint8_t *earlier = pe_bytes_at(file, address + CODES + code_count * sizeof(uint16_t), FUNCTION_SIZE);
    return earlier && pe_u32(earlier) >= function->start && pe_u32(earlier) < function->end;
}

GArray *pe_read_functions(const struct pe_file *file)
{
    GArray *functions = ranges_new();
    uint32_t size = file->directories[PE_EXCEPTIONS].size;
    const uint8_t *table = pe_bytes_at(file, file->directories[PE_EXCEPTIONS].address, size);
    for (uint64_t at = 0; table && at + FUNCTION_SIZE <= size; at += FUNCTION_SIZE) {
        uint32_t start = pe_u32(table + at), end = pe_u32(table + at + FUNCTION_END);
        struct range *last = functions->len ? &g_array_index(functions, struct range, functions->len - 1) : NULL;
        if (start >= end)
            continue;
        if (last && continues(file, table + at, last))
            last->end = end;
        else
            ranges_add(functions, start, end, 0);
    }
    ranges_sort(functions);
    return functions;
}
