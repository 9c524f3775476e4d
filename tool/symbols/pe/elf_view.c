/* The view's memory has the ELF header, each PE file, the tables that are made here, and the section headers. */
#include "tool/symbols/pe/elf_view.h"

#include <sys/mman.h>
#include <unistd.h>

/* Leaves room for our own sections below SHN_LORESERVE. No linker makes so many. */
enum { MAX_SECTIONS = 4096 };

struct builder {
    const struct pe_file *file;
    GArray *sections; /* of Elf64_Shdr */
    GString *strings; /* of sections and symbols alike */
    GArray *symbols;  /* of Elf64_Sym */
    GArray *relocations;
    size_t size; /* so far */
};

static uint32_t add_string(struct builder *builder, const char *text)
{
    size_t offset = builder->strings->len;
    g_string_append_len(builder->strings, text, (gssize)strlen(text) + 1);
    return (uint32_t)offset;
}

/* Returns the offset of that many new bytes, which start at a page. */
static size_t reserve(struct builder *builder, size_t size)
{
    size_t offset = builder->size, page = (size_t)getpagesize();
    builder->size += (size + page - 1) / page * page;
    return offset;
}

static bool is_dwarf(const struct pe_section *section)
{
    return g_str_has_prefix(section->name, ".debug_") || g_str_has_prefix(section->name, ".zdebug_");
}

static void add_sections(struct builder *builder, const struct pe_file *file, size_t file_offset, bool wants_dwarf)
{
    EACH_ELEMENT (const struct pe_section, section, file->sections) {
        if (is_dwarf(section) != wants_dwarf || !section->stored_size || builder->sections->len >= MAX_SECTIONS)
            continue;
        Elf64_Shdr header = {.sh_name = add_string(builder, section->name),
                             .sh_type = SHT_PROGBITS,
                             .sh_flags = wants_dwarf ? 0 : SHF_ALLOC | (section->is_code ? SHF_EXECINSTR : 0),
                             .sh_addr = wants_dwarf ? 0 : file->image_base + section->address,
                             .sh_offset = file_offset + section->offset,
                             .sh_size = section->stored_size,
                             .sh_addralign = 1};
        g_array_append_val(builder->sections, header);
    }
}

/* A thunk is what ELF calls a PLT stub: an undefined function that has an address. */
static void add_symbols(struct builder *builder, const GArray *symbols, bool wants_local)
{
    EACH_ELEMENT (const struct pe_symbol, symbol, symbols) {
        if (symbol->is_local != wants_local)
            continue;
        Elf64_Sym entry = {.st_name = add_string(builder, symbol->name),
                           .st_info =
                               (uint8_t)ELF64_ST_INFO(wants_local ? STB_LOCAL : STB_GLOBAL,
                                                      symbol->kind == PE_SYMBOL_VARIABLE ? STT_OBJECT : STT_FUNC),
                           .st_shndx = symbol->kind == PE_SYMBOL_THUNK ? SHN_UNDEF : SHN_ABS,
                           .st_value = builder->file->image_base + symbol->address,
                           .st_size = symbol->size};
        g_array_append_val(builder->symbols, entry);
    }
}

static void add_slots(struct builder *builder, const GArray *slots)
{
    EACH_ELEMENT (const struct pe_symbol, slot, slots) {
        Elf64_Rela relocation = {builder->file->image_base + slot->address,
                                 ELF64_R_INFO(builder->symbols->len, R_X86_64_GLOB_DAT), 0};
        Elf64_Sym entry = {
            .st_name = add_string(builder, slot->name),
            .st_info = (uint8_t)ELF64_ST_INFO(STB_GLOBAL, slot->kind == PE_SYMBOL_VARIABLE ? STT_OBJECT : STT_FUNC)};
        g_array_append_val(builder->relocations, relocation);
        g_array_append_val(builder->symbols, entry);
    }
}

static size_t size_of(GArray *array)
{
    return (size_t)array->len * g_array_get_element_size(array);
}

enum { SYMBOL_TABLE, RELOCATION_TABLE, STRING_TABLE, TABLE_COUNT };

/* They are the last sections. */
static void add_tables(struct builder *builder, const struct pe_symbols *symbols)
{
    add_symbols(builder, symbols->defined, true);
    uint32_t first_global = builder->symbols->len, first = builder->sections->len;
    add_symbols(builder, symbols->defined, false);
    add_slots(builder, symbols->slots);
    Elf64_Shdr tables[TABLE_COUNT] = {
        [SYMBOL_TABLE] = {.sh_type = SHT_SYMTAB,
                          .sh_size = size_of(builder->symbols),
                          .sh_link = first + STRING_TABLE,
                          .sh_info = first_global,
                          .sh_entsize = sizeof(Elf64_Sym)},
        [RELOCATION_TABLE] = {.sh_type = SHT_RELA,
                              .sh_flags = SHF_ALLOC,
                              .sh_size = size_of(builder->relocations),
                              .sh_link = first + SYMBOL_TABLE,
                              .sh_entsize = sizeof(Elf64_Rela)},
        [STRING_TABLE] = {.sh_type = SHT_STRTAB},
    };
    tables[SYMBOL_TABLE].sh_name = add_string(builder, ".symtab");
    tables[RELOCATION_TABLE].sh_name = add_string(builder, ".rela.dyn");
    tables[STRING_TABLE].sh_name = add_string(builder, ".strtab");
    tables[STRING_TABLE].sh_size = builder->strings->len;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        tables[i].sh_offset = reserve(builder, tables[i].sh_size);
    g_array_append_vals(builder->sections, tables, TABLE_COUNT);
}

static void write_tables(const struct builder *builder, char *memory, size_t sections_offset)
{
    const void *contents[TABLE_COUNT] = {[SYMBOL_TABLE] = builder->symbols->data,
                                         [RELOCATION_TABLE] = builder->relocations->data,
                                         [STRING_TABLE] = builder->strings->str};
    const Elf64_Shdr *tables = &g_array_index(builder->sections, Elf64_Shdr, builder->sections->len - TABLE_COUNT);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        if (contents[i])
            memcpy(memory + tables[i].sh_offset, contents[i], tables[i].sh_size);
    memcpy(memory + sections_offset, builder->sections->data, size_of(builder->sections));
}

static void write_header(const struct builder *builder, char *memory, size_t sections_offset)
{
    Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_EXEC,
                         .e_machine = EM_X86_64,
                         .e_version = EV_CURRENT,
                         .e_phoff = sizeof header,
                         .e_shoff = sections_offset,
                         .e_ehsize = sizeof header,
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = 1,
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = (uint16_t)builder->sections->len,
                         .e_shstrndx = (uint16_t)(builder->sections->len - TABLE_COUNT + STRING_TABLE)};
    Elf64_Phdr segment = {
        .p_type = PT_LOAD, .p_vaddr = builder->file->image_base, .p_memsz = builder->file->image_size, .p_align = 1};
    memcpy(memory, &header, sizeof header);
    memcpy(memory + sizeof header, &segment, sizeof segment);
}

static bool map_file(char *at, const struct pe_file *file)
{
    return mmap(at, file->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file->fd, 0) != MAP_FAILED;
}

static bool build(struct elf_view *view, const struct pe_file *file, const struct pe_file *debug_file,
                  const struct pe_symbols *symbols)
{
    g_autoptr(GArray) sections = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Elf64_Shdr)), 1);
    g_autoptr(GArray) entries = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Elf64_Sym)), 1);
    g_autoptr(GArray) relocations = g_array_new(FALSE, FALSE, sizeof(Elf64_Rela));
    g_autoptr(GString) strings = g_string_new_len("", 1);
    struct builder builder = {file, sections, strings, entries, relocations, 0};
    reserve(&builder, sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr));
    size_t file_offset = reserve(&builder, file->size);
    size_t debug_offset = debug_file == file ? file_offset : reserve(&builder, debug_file->size);
    add_sections(&builder, file, file_offset, false);
    add_sections(&builder, debug_file, debug_offset, true);
    add_tables(&builder, symbols);
    size_t sections_offset = reserve(&builder, size_of(sections));
    char *memory = mmap(NULL, builder.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    view->memory = memory;
    view->size = builder.size;
    write_header(&builder, memory, sections_offset);
    write_tables(&builder, memory, sections_offset);
    return map_file(memory + file_offset, file) && (debug_file == file || map_file(memory + debug_offset, debug_file));
}

static int find_elf(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base, char **path, Elf **elf)
{
    (void)module, (void)name, (void)base, (void)path;
    const struct elf_view *view = *context;
    *elf = elf_memory(view->memory, view->size);
    return -1;
}

static int find_no_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base, const char *path,
                              const char *link_name, GElf_Word checksum, char **debug_path)
{
    (void)module, (void)context, (void)name, (void)base, (void)path, (void)link_name, (void)checksum, (void)debug_path;
    return -1;
}

bool elf_view_open(struct elf_view *view, const struct pe_file *file, const struct pe_file *debug_file,
                   const struct pe_symbols *symbols)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
    *view = (struct elf_view){.session = dwfl_begin(&callbacks)};
    if (!view->session || !build(view, file, debug_file, symbols))
        return false;
    view->module = dwfl_report_module(view->session, file->path, file->image_base, file->image_base + file->image_size);
    if (!view->module)
        return false;
    void **context;
    Dwarf_Addr bias;
    dwfl_module_info(view->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = view;
    return dwfl_report_end(view->session, NULL, NULL) == 0 && dwfl_module_getelf(view->module, &bias);
}

void elf_view_close(struct elf_view *view)
{
    dwfl_end(view->session);
    if (view->memory)
        munmap(view->memory, view->size);
}
