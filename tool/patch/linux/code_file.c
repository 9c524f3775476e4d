#include "tool/patch/code_file.h"

#include <gelf.h>

#include "os/cpu.h"
#include "tool/symbols/binary.h"
#include "tool/symbols/symbol_table.h"

/* Jumps reach 2 GiB, and the added code needs room too. */
enum { MAX_SIZE = 1 << 30, READ_AHEAD = 64 };

static void add_range(GArray *ranges, uint64_t start, uint64_t size)
{
    struct planned_range range = {(uint32_t)start, (uint32_t)(start + size)};
    g_array_append_val(ranges, range);
}

static bool load_segments(struct code_file *file, Elf *elf, struct error *error)
{
    size_t file_size = 0;
    const char *content = elf_rawfile(elf, &file_size);
    GElf_Phdr segment;
    uint64_t end = 0;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        if (!end)
            file->base = segment.p_vaddr & ~(uint64_t)(CPU_PAGE_SIZE - 1);
        if (!content || segment.p_offset > file_size || segment.p_filesz > file_size - segment.p_offset)
            return error_set(error, "it is cut short");
        if (segment.p_vaddr - file->base > MAX_SIZE || segment.p_filesz > MAX_SIZE)
            return error_set(error, "its segments span more than 1 GiB");
        end = MAX(end, segment.p_vaddr - file->base + segment.p_filesz);
    }
    file->size = (uint32_t)end;
    file->bytes = g_malloc0(end + READ_AHEAD);
    file->object = (struct os_object){.start = (uintptr_t)file->bytes, .end = (uintptr_t)file->bytes + end};
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        uint64_t start = segment.p_vaddr - file->base;
        if (segment.p_type == PT_GNU_EH_FRAME && start < end && start % 4 == 0)
            file->object.unwind_index = file->bytes + start;
        if (segment.p_type != PT_LOAD)
            continue;
        memcpy(file->bytes + start, content + segment.p_offset, segment.p_filesz);
        add_range(file->segments, start, segment.p_filesz);
        if (segment.p_flags & PF_X)
            add_range(file->code_segments, start, segment.p_filesz);
    }
    return true;
}

static void read_imports(struct code_file *file, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Shdr table_header;
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    if (!table || !gelf_getshdr(table, &table_header) || table_header.sh_type != SHT_DYNSYM)
        return;
    Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; relocations && symbols && gelf_getrela(relocations, i, &relocation); i++) {
        if (!GELF_R_SYM(relocation.r_info) || !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        void *slot = GUINT_TO_POINTER(relocation.r_offset - file->base);
        g_hash_table_insert(file->imports, slot, elf_strptr(elf, table_header.sh_link, symbol.st_name));
        if (symbol.st_shndx != SHN_UNDEF)
            g_hash_table_insert(file->own_targets, slot, GUINT_TO_POINTER(symbol.st_value - file->base));
    }
}

static void read_sections(struct code_file *file, Elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && (g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0))
            add_range(file->stubs, header.sh_addr - file->base, header.sh_size);
        if (g_strcmp0(name, ".text") == 0)
            file->text_size = header.sh_size;
        if (header.sh_type == SHT_RELA)
            read_imports(file, elf, section, &header);
    }
}

static int compare_symbols(const void *first, const void *second)
{
    const struct code_symbol *a = first, *b = second;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address) : strcmp(a->name, b->name);
}

static void read_symbols(struct code_file *file)
{
    struct elf_symbol symbol;
    for (int cursor = 0; symbol_table_next(file->module, &cursor, &symbol);) {
        uint64_t address = symbol.address - file->base;
        if (!symbol.name[0] || !symbol.is_defined || (symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC) ||
            !code_ranges_hold(file->code_segments, address))
            continue;
        struct code_symbol function = {(uint32_t)address, (uint32_t)MIN(symbol.size, file->size - address),
                                       symbol.name};
        g_array_append_val(file->symbols, function);
        file->is_libc |= g_str_has_prefix(symbol.name, "gnu_get_libc_version");
    }
    g_array_sort(file->symbols, compare_symbols);
}

bool code_file_open(struct code_file *file, const char *path, struct error *error)
{
    *file = (struct code_file){.segments = g_array_new(FALSE, FALSE, sizeof(struct planned_range)),
                               .code_segments = g_array_new(FALSE, FALSE, sizeof(struct planned_range)),
                               .stubs = g_array_new(FALSE, FALSE, sizeof(struct planned_range)),
                               .symbols = g_array_new(FALSE, FALSE, sizeof(struct code_symbol)),
                               .imports = g_hash_table_new(NULL, NULL),
                               .own_targets = g_hash_table_new(NULL, NULL)};
    file->module = binary_open_module(path, -1, &file->session);
    Elf *elf = file->module ? dwfl_module_getelf(file->module, &(GElf_Addr){0}) : NULL;
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return error_set(error, "it is not a readable ELF file");
    if (header.e_machine != CPU_ELF_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64)
        return error_set(error, "it is not for " CPU_NAME);
    file->is_fixed = header.e_type == ET_EXEC;
    if (!load_segments(file, elf, error))
        return false;
    read_sections(file, elf);
    read_symbols(file);
    return true;
}

void code_file_close(struct code_file *file)
{
    g_array_unref(file->segments);
    g_array_unref(file->code_segments);
    g_array_unref(file->stubs);
    g_array_unref(file->symbols);
    g_hash_table_unref(file->imports);
    g_hash_table_unref(file->own_targets);
    g_free(file->bytes);
    dwfl_end(file->session);
}

bool code_ranges_hold(const GArray *ranges, uint64_t address)
{
    for (guint i = 0; i < ranges->len; i++)
        if (planned_range_holds(g_array_index(ranges, struct planned_range, i), address))
            return true;
    return false;
}

int64_t code_file_number(const struct code_file *file, uint64_t address, unsigned size)
{
    uint64_t bits = 0;
    if (address < file->size)
        memcpy(&bits, file->bytes + address, sizeof bits);
    return (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

uint32_t code_file_stub_slot(const struct code_file *file, uint32_t address)
{
    if (address >= file->size || !code_ranges_hold(file->stubs, address))
        return 0;
    address += memcmp(file->bytes + address, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    address += file->bytes[address] == 0xf2;                                      /* bnd */
    bool is_jump = memcmp(file->bytes + address, "\xff\x25", 2) == 0;
    return is_jump ? address + 6 + (uint32_t)code_file_number(file, address + 2, 4) : 0;
}
