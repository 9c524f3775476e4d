#include "tool/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool/symbols/intern.h"

const char *elf_build_id_text(const void *id, size_t size)
{
    g_autoptr(GString) hex = g_string_new("");
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)id)[i]);
    return intern(hex->str);
}

size_t elf_build_id_bytes(const char *hex, uint8_t *id, size_t capacity)
{
    size_t size = 0;
    for (; hex[0] && size < capacity; hex += 2)
        id[size++] = (uint8_t)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]));
    return size;
}

Elf_Scn *elf_find_section(Elf *elf, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return section;
    }
    return NULL;
}

/* The section headers come last, and libelf finds no sections if they are not all there. */
static bool is_cut_short(Elf *elf)
{
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) && header.e_shoff && !elf_nextscn(elf, NULL);
}

struct elf_summary elf_file_summarize(int fd)
{
    struct elf_summary summary = {.build_id = intern("")};
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) == ELF_K_ELF) {
        const void *id = NULL;
        ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
        summary = (struct elf_summary){.is_elf = true,
                                       .build_id = elf_build_id_text(id, (size_t)MAX(size, 0)),
                                       .is_cut_short = is_cut_short(elf),
                                       .has_code = elf_find_section(elf, ".text"),
                                       .has_symbols = elf_find_section(elf, ".symtab"),
                                       .has_dwarf = elf_find_section(elf, ".debug_info") ||
                                                    elf_find_section(elf, ".zdebug_info")};
    }
    elf_end(elf);
    return summary;
}

int elf_file_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    errno = ENOENT;
    return S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

int elf_file_open_by_id(const char *path, const char *build_id)
{
    int fd = build_id[0] ? elf_file_open(path) : -1;
    if (fd < 0 || g_str_has_prefix(elf_file_summarize(fd).build_id, build_id))
        return fd;
    close(fd);
    return -1;
}
