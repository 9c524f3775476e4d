#include "tool/symbols/pe/pe_file.h"

#include <unistd.h>

#include "tool/symbols/elf_file.h"
#include "tool/symbols/intern.h"
#include "tool/symbols/pe/pe_layout.h"

/* Windows has 47 bits of address space, so sums of a base and an RVA cannot overflow. */
#define MAX_IMAGE_BASE (UINT64_C(1) << 48)

const uint8_t *pe_bytes_at_offset(const struct pe_file *file, uint64_t offset, uint64_t size)
{
    return offset < file->size && size <= file->size - offset ? file->data + offset : NULL;
}

const struct pe_section *pe_section_at(const struct pe_file *file, uint64_t address)
{
    EACH_ELEMENT (const struct pe_section, section, file->sections)
        if (address >= section->address && address - section->address < section->size)
            return section;
    return NULL;
}

const struct pe_section *pe_section_named(const struct pe_file *file, const char *name)
{
    EACH_ELEMENT (const struct pe_section, section, file->sections)
        if (section->stored_size && strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

const uint8_t *pe_bytes_at(const struct pe_file *file, uint64_t address, uint64_t size)
{
    const struct pe_section *section = pe_section_at(file, address);
    if (!section || address - section->address + size > section->stored_size)
        return NULL;
    return pe_bytes_at_offset(file, section->offset + (address - section->address), size);
}

static const char *if_terminated(const struct pe_file *file, const uint8_t *text)
{
    return text && memchr(text, 0, (size_t)(file->data + file->size - text)) ? (const char *)text : NULL;
}

const char *pe_string_at(const struct pe_file *file, uint64_t address)
{
    return if_terminated(file, pe_bytes_at(file, address, 1));
}

static uint64_t strings_offset(const struct pe_file *file)
{
    return file->symbols_offset + (uint64_t)file->symbol_count * COFF_SYMBOL_SIZE;
}

const char *pe_long_name(const struct pe_file *file, uint64_t offset)
{
    return file->symbols_offset ? if_terminated(file, pe_bytes_at_offset(file, strings_offset(file) + offset, 1))
                                : NULL;
}

/* A name of more than eight letters, as DWARF's are, is a slash and an offset in the string table. */
static const char *section_name(const struct pe_file *file, const uint8_t *header)
{
    g_autofree char *name = g_strndup((const char *)header, COFF_SHORT_NAME);
    const char *long_name = name[0] == '/' ? pe_long_name(file, g_ascii_strtoull(name + 1, NULL, 10)) : NULL;
    return intern(long_name ? long_name : name);
}

static void read_section(struct pe_file *file, const uint8_t *header)
{
    struct pe_section section = {.name = section_name(file, header),
                                 .address = pe_u32(header + SECTION_ADDRESS),
                                 .size = pe_u32(header + SECTION_VIRTUAL_SIZE),
                                 .offset = pe_u32(header + SECTION_OFFSET),
                                 .is_code = pe_u32(header + SECTION_FLAGS) & SECTION_IS_EXECUTABLE};
    /* The stored size includes padding. */
    section.stored_size = section.offset ? MIN(section.size, pe_u32(header + SECTION_STORED_SIZE)) : 0;
    if (section.stored_size && !pe_bytes_at_offset(file, section.offset, section.stored_size)) {
        file->is_cut_short = true;
        section.stored_size = 0;
    }
    g_array_append_val(file->sections, section);
}

static void locate_symbols(struct pe_file *file, const uint8_t *header)
{
    file->symbols_offset = pe_u32(header + HEADER_SYMBOLS);
    file->symbol_count = file->symbols_offset ? pe_u32(header + HEADER_SYMBOL_COUNT) : 0;
    const uint8_t *strings = pe_bytes_at_offset(file, strings_offset(file), sizeof(uint32_t));
    if (file->symbol_count && (!strings || !pe_bytes_at_offset(file, strings_offset(file), pe_u32(strings)))) {
        /* With some names lost, a function would take the name of its alias, or end at the wrong neighbour. */
        file->is_cut_short = true;
        file->symbols_offset = file->symbol_count = 0;
    }
}

static bool read_codeview_id(struct pe_file *file)
{
    uint32_t size = file->directories[PE_DEBUG].size;
    const uint8_t *entries = pe_bytes_at(file, file->directories[PE_DEBUG].address, size);
    for (uint64_t at = 0; entries && at + DEBUG_ENTRY_SIZE <= size; at += DEBUG_ENTRY_SIZE) {
        uint64_t address = pe_u32(entries + at + DEBUG_DATA_ADDRESS);
        const uint8_t *record = pe_bytes_at(file, address, CODEVIEW_PATH);
        if (pe_u32(entries + at + DEBUG_TYPE) != DEBUG_IS_CODEVIEW || !record || memcmp(record, "RSDS", 4) != 0)
            continue;
        const char *path = pe_string_at(file, address + CODEVIEW_PATH);
        file->build_id = elf_build_id_text(record + CODEVIEW_ID, CODEVIEW_PATH - CODEVIEW_ID);
        file->pdb_path = path && path[0] ? path : NULL;
        return true;
    }
    return false;
}

static void read_build_id(struct pe_file *file, const uint8_t *header)
{
    uint32_t fields[] = {pe_u32(header + HEADER_TIME),      pe_u32(header + HEADER_IMAGE_SIZE),
                         pe_u32(header + HEADER_CHECKSUM),  pe_u32(header + HEADER_ENTRY_POINT),
                         pe_u32(header + HEADER_CODE_SIZE), pe_u32(header + HEADER_SYMBOLS)};
    file->has_codeview_id = read_codeview_id(file);
    if (!file->has_codeview_id)
        file->build_id = elf_build_id_text(fields, sizeof fields);
}

static bool read_headers(struct pe_file *file)
{
    const uint8_t *dos = pe_bytes_at_offset(file, 0, DOS_HEADER_SIZE);
    uint64_t start = dos && memcmp(dos, "MZ", 2) == 0 ? pe_u32(dos + DOS_PE_OFFSET) : file->size;
    const uint8_t *header = pe_bytes_at_offset(file, start, HEADER_DIRECTORIES + sizeof file->directories);
    if (!header || memcmp(header, "PE\0", 4) != 0 || pe_u16(header + HEADER_MACHINE) != MACHINE_AMD64 ||
        pe_u16(header + HEADER_OPTIONAL) != MAGIC_64_BIT)
        return false;
    file->image_base = pe_u64(header + HEADER_IMAGE_BASE);
    file->image_size = pe_u32(header + HEADER_IMAGE_SIZE);
    file->checksum_offset = (uint32_t)start + HEADER_CHECKSUM;
    memcpy(file->directories, header + HEADER_DIRECTORIES,
           MIN(pe_u32(header + HEADER_DIRECTORY_COUNT), PE_DIRECTORY_COUNT) * sizeof *file->directories);
    size_t count = pe_u16(header + HEADER_SECTION_COUNT);
    const uint8_t *sections = pe_bytes_at_offset(file, start + HEADER_OPTIONAL + pe_u16(header + HEADER_OPTIONAL_SIZE),
                                                 count * SECTION_HEADER_SIZE);
    if (!sections || file->image_base >= MAX_IMAGE_BASE)
        return false;
    locate_symbols(file, header);
    for (size_t i = 0; i < count; i++)
        read_section(file, sections + i * SECTION_HEADER_SIZE);
    read_build_id(file, header);
    return true;
}

struct pe_file *pe_file_open(const char *path)
{
    struct pe_file *file = g_new0(struct pe_file, 1);
    file->sections = g_array_new(FALSE, FALSE, sizeof(struct pe_section));
    file->fd = elf_file_open(path);
    file->mapping = file->fd < 0 ? NULL : g_mapped_file_new_from_fd(file->fd, FALSE, NULL);
    if (file->mapping) {
        file->data = (const uint8_t *)g_mapped_file_get_contents(file->mapping);
        file->size = g_mapped_file_get_length(file->mapping);
    }
    if (!read_headers(file)) {
        pe_file_close(file);
        return NULL;
    }
    file->path = intern(path);
    return file;
}

void pe_file_close(struct pe_file *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    g_clear_pointer(&file->mapping, g_mapped_file_unref);
    g_array_unref(file->sections);
    g_free(file);
}

bool pe_has_dwarf(const struct pe_file *file)
{
    return pe_section_named(file, ".debug_info") || pe_section_named(file, ".zdebug_info");
}

/* The checksum is the ones' complement sum of the file's 16-bit words without its own, plus the file's size. */
bool pe_fails_checksum(const struct pe_file *file)
{
    uint32_t stated = pe_u32(file->data + file->checksum_offset);
    /* wine writes this mark into its DLLs after they are linked, so their checksums never hold. */
    static const char wine_mark[] = "Wine builtin DLL";
    const uint8_t *stub = pe_bytes_at_offset(file, DOS_HEADER_SIZE, sizeof wine_mark);
    if (!stated || (stub && memcmp(stub, wine_mark, sizeof wine_mark) == 0))
        return false;
    uint64_t sum = file->size % 2 ? file->data[file->size - 1] : 0;
    for (size_t at = 0; at + 1 < file->size; at += 2)
        sum += pe_u16(file->data + at);
    sum -= (stated & UINT16_MAX) + (stated >> 16);
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    return (uint32_t)(sum + file->size) != stated;
}
