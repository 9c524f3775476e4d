#include "tool/symbols/zstd_sections.h"

#include <dlfcn.h>
#include <glib.h>
#include <unistd.h>

#include "os/file.h"

enum { COMPRESSED_WITH_ZSTD = 2, SECTION_ALIGNMENT = 16 };

/* Returns the size of the result, or an error code that is larger than any size. */
typedef size_t decompress_function(void *result, size_t capacity, const void *compressed, size_t size);

static bool is_zstd(Elf_Scn *section, GElf_Chdr *compression)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && (header.sh_flags & SHF_COMPRESSED) && gelf_getchdr(section, compression) &&
           compression->ch_type == COMPRESSED_WITH_ZSTD;
}

bool zstd_sections_are_unreadable(Elf *elf)
{
    GElf_Chdr compression;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (is_zstd(section, &compression))
            return elf_compress(section, 0, 0) < 0;
    return false;
}

/* Appends the section's contents to the copy, and points its header there. */
static bool expand_section(Elf *elf, Elf_Scn *section, const GElf_Chdr *compression, int copy, uint64_t *copy_size)
{
    static decompress_function *decompress;
    void *library = decompress ? NULL : dlopen("libzstd.so.1", RTLD_LAZY);
    if (library)
        decompress = (decompress_function *)dlsym(library, "ZSTD_decompress");
    const Elf_Data *data = elf_rawdata(section, NULL);
    g_autofree void *contents = g_try_malloc(compression->ch_size);
    if (!decompress || !data || !contents ||
        decompress(contents, compression->ch_size, (const char *)data->d_buf + sizeof(Elf64_Chdr),
                   data->d_size - sizeof(Elf64_Chdr)) != compression->ch_size)
        return false;
    Elf64_Shdr header = *elf64_getshdr(section);
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_offset = (*copy_size + SECTION_ALIGNMENT - 1) / SECTION_ALIGNMENT * SECTION_ALIGNMENT;
    header.sh_size = compression->ch_size;
    header.sh_addralign = compression->ch_addralign;
    *copy_size = header.sh_offset + header.sh_size;
    return os_write_at(copy, &(struct os_bytes){contents, header.sh_size}, 1, header.sh_offset) &&
           os_write_at(copy, &(struct os_bytes){&header, sizeof header}, 1,
                       elf64_getehdr(elf)->e_shoff + elf_ndxscn(section) * sizeof header);
}

static bool write_expanded(Elf *elf, int copy)
{
    size_t size = 0;
    const char *original = elf_rawfile(elf, &size);
    uint64_t copy_size = size;
    bool is_written = original && elf64_getehdr(elf) && os_write(copy, original, size);
    GElf_Chdr compression;
    for (Elf_Scn *section = NULL; is_written && (section = elf_nextscn(elf, section));)
        is_written = !is_zstd(section, &compression) || expand_section(elf, section, &compression, copy, &copy_size);
    return is_written;
}

int zstd_sections_expand(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    int copy = zstd_sections_are_unreadable(elf) ? os_scratch_file() : -1;
    bool is_expanded = copy >= 0 && write_expanded(elf, copy);
    elf_end(elf);
    if (copy >= 0)
        close(is_expanded ? fd : copy);
    return is_expanded ? copy : fd;
}
