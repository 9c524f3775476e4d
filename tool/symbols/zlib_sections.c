#include "tool/symbols/zlib_sections.h"

#include <dlfcn.h>
#include <gelf.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <zlib.h>

enum { MAX_DEFLATE_RATIO = 1032, MIN_BYTES_FOR_THREAD = 256 << 10, HUGE_PAGE = 2 << 20 };

struct section {
    Elf_Scn *section;
    const char *compressed;
    size_t compressed_size, size;
    void *contents; /* a mapping; NULL on failure */
};

struct queue {
    GArray *sections;
    guint taken;
};

static struct {
    bool was_tried;
    void *(*new_decompressor)(void);
    int (*decompress)(void *decompressor, const void *compressed, size_t compressed_size, void *result, size_t size,
                      size_t *actual_size);
    void (*free_decompressor)(void *decompressor);
} libdeflate;

static void load_libdeflate(void)
{
    void *library = libdeflate.was_tried ? NULL : dlopen("libdeflate.so.0", RTLD_LAZY);
    libdeflate.was_tried = true;
    if (!library)
        return;
    *(void **)&libdeflate.new_decompressor = dlsym(library, "libdeflate_alloc_decompressor");
    *(void **)&libdeflate.decompress = dlsym(library, "libdeflate_zlib_decompress");
    *(void **)&libdeflate.free_decompressor = dlsym(library, "libdeflate_free_decompressor");
}

/* Whole huge pages, which the kernel then aligns. They save a page fault for every 4 KiB. */
static size_t mapped_size(const struct section *section)
{
    return section->size < HUGE_PAGE / 4 ? section->size : (section->size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

static void free_contents(void *pointer)
{
    struct section *section = pointer;
    if (section->contents)
        munmap(section->contents, mapped_size(section));
    section->contents = NULL;
}

static bool decompress(const struct section *section)
{
    void *decompressor = libdeflate.decompress ? libdeflate.new_decompressor() : NULL;
    uLongf size = section->size;
    if (!decompressor)
        return uncompress(section->contents, &size, (const Bytef *)section->compressed, section->compressed_size) ==
                   Z_OK &&
               size == section->size;
    int error = libdeflate.decompress(decompressor, section->compressed, section->compressed_size, section->contents,
                                      size, NULL);
    libdeflate.free_decompressor(decompressor);
    return error == 0;
}

/* Runs on two threads, so it calls nothing of libelf's. */
static void *decompress_all(void *pointer)
{
    struct queue *queue = pointer;
    for (guint i; (i = __atomic_fetch_add(&queue->taken, 1, __ATOMIC_RELAXED)) < queue->sections->len;) {
        struct section *section = &g_array_index(queue->sections, struct section, i);
        void *memory = mmap(NULL, mapped_size(section), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            continue;
#ifdef MADV_HUGEPAGE
        madvise(memory, mapped_size(section), MADV_HUGEPAGE);
#endif
        section->contents = memory;
        if (!decompress(section))
            free_contents(section);
    }
    return NULL;
}

static void list_sections(Elf *elf, GArray *sections)
{
    size_t names;
    if (gelf_getclass(elf) != ELFCLASS64 || elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Chdr compression;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
            !gelf_getchdr(section, &compression) || compression.ch_type != ELFCOMPRESS_ZLIB)
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        const Elf_Data *raw = elf_rawdata(section, NULL);
        if (!name || !g_str_has_prefix(name, ".debug_") || !raw ||
            compression.ch_size / MAX_DEFLATE_RATIO > raw->d_size)
            continue;
        struct section found = {section, (const char *)raw->d_buf + sizeof(Elf64_Chdr),
                                raw->d_size - sizeof(Elf64_Chdr), compression.ch_size, NULL};
        g_array_append_val(sections, found);
    }
}

static int largest_first(const void *first, const void *second)
{
    size_t a = ((const struct section *)first)->size, b = ((const struct section *)second)->size;
    return (a < b) - (a > b);
}

/* Depending on its version, libdw reads a section's converted data or its raw data. */
static void replace_contents(const struct section *section)
{
    Elf_Data *views[] = {elf_getdata(section->section, NULL), elf_rawdata(section->section, NULL)};
    GElf_Shdr header;
    if (!section->contents || !views[0] || !gelf_getshdr(section->section, &header))
        return;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = section->size;
    if (!gelf_update_shdr(section->section, &header))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        views[i]->d_buf = section->contents;
        views[i]->d_size = section->size;
        views[i]->d_type = ELF_T_BYTE;
    }
}

GArray *zlib_sections_expand(Dwfl_Module *module)
{
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(struct section));
    g_array_set_clear_func(sections, free_contents);
    GElf_Addr unused;
    GElf_Sym symbol;
    Elf *binary = dwfl_module_getelf(module, &unused), *debug_file = NULL;
    list_sections(binary, sections);
    /* Only as the source of the symbol table does libdw give out a separate debug file before it has read it. */
    if (sections->len == 0 && dwfl_module_getsymtab(module) > 1 &&
        dwfl_module_getsym_info(module, 1, &symbol, &unused, NULL, &debug_file, NULL) && debug_file != binary)
        list_sections(debug_file, sections);
    if (sections->len == 0)
        return sections;
    load_libdeflate();
    g_array_sort(sections, largest_first);
    struct queue queue = {sections, 0};
    bool is_large = sections->len > 1 && g_array_index(sections, struct section, 1).size >= MIN_BYTES_FOR_THREAD;
    GThread *helper = is_large ? g_thread_try_new("inflate", decompress_all, &queue, NULL) : NULL;
    decompress_all(&queue);
    if (helper)
        g_thread_join(helper);
    for (guint i = 0; i < sections->len; i++)
        replace_contents(&g_array_index(sections, struct section, i));
    return sections;
}
