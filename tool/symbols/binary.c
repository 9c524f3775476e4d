#include "tool/symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <unistd.h>

#include "tool/symbols/debug_info.h"
#include "tool/symbols/elf_file.h"
#include "tool/symbols/file_search.h"
#include "tool/symbols/pe/pdb.h"
#include "tool/symbols/pe/pe_binary.h"
#include "tool/symbols/symbol_table.h"
#include "tool/symbols/unread_dwarf.h"
#include "tool/symbols/zlib_sections.h"
#include "tool/symbols/zstd_sections.h"

struct binary {
    Dwfl *session;
    GArray *expanded_sections;
    struct pe_binary *pe; /* in place of those two, for a Windows binary */
    struct binary_parts parts;
    const char *recorded_path;
    const char *stale_debug_file; /* has the name that the binary links to, but is of another build */
};

static const char *debug_file_of(Dwfl_Module *module)
{
    const char *binary_path = NULL, *debug_path = NULL;
    dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, &binary_path, &debug_path);
    return debug_path ? debug_path : binary_path;
}

/* libdw calls this for a separate debug file, and then with no checksum for the file that dwz made, if there is one. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *module_name, Dwarf_Addr base,
                           const char *path, const char *link_name, GElf_Word checksum, char **debug_path)
{
    (void)module_name, (void)base;
    struct binary *binary = *context;
    const void *id = NULL;
    ssize_t id_size;
    Dwarf_Addr unused;
    if (link_name && checksum == 0) {
        id_size = dwelf_dwarf_gnu_debugaltlink(dwfl_module_getdwarf(module, &unused), &link_name, &id);
        path = debug_file_of(module);
    } else {
        id_size = dwfl_module_build_id(module, (const unsigned char **)&id, &unused);
    }
    struct debug_link link = {elf_build_id_text(id, (size_t)MAX(id_size, 0)),
                              link_name,
                              checksum,
                              {path, binary ? binary->recorded_path : path}};
    g_autofree char *mismatch = NULL;
    int fd = file_search_debug_file(&link, debug_path, &mismatch);
    if (binary && mismatch)
        binary->stale_debug_file = intern(mismatch);
    return fd < 0 ? fd : zstd_sections_expand(fd);
}

static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = find_debug_file,
                                         .section_address = dwfl_offline_section_address};

Dwfl_Module *binary_open_module(const char *path, int fd, Dwfl **session)
{
    *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = *session ? dwfl_report_elf(*session, path, path, fd, 0, true) : NULL;
    if (module)
        dwfl_report_end(*session, NULL, NULL);
    return module;
}

static const char *explain_unread_dwarf(const struct binary *binary)
{
    Dwfl_Module *module = binary->parts.module;
    const char *path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    g_autofree char *cause =
        binary->stale_debug_file
            ? g_strdup_printf("%s is from another build; replace it, or name the right one's folder with --symbols",
                              binary->stale_debug_file)
            : unread_dwarf_explain(module, path, debug_file_of(module));
    return intern(cause);
}

static struct binary *open_pe(const struct binary_identity *places, size_t count, const char **error)
{
    struct binary binary = {0};
    binary.pe = pe_binary_open(places, count, &binary.parts, error);
    if (!binary.pe)
        return NULL;
    binary.parts.symbols = symbol_table_read(binary.parts.module);
    binary.parts.debug_info = debug_info_open(binary.parts.module);
    if (binary.parts.debug_info && !binary.parts.unread_dwarf)
        binary.parts.unread_dwarf = explain_unread_dwarf(&binary);
    return g_memdup2(&binary, sizeof binary);
}

struct binary *binary_open(const struct binary_identity *places, size_t count, const char **error)
{
    if (places->is_windows)
        return open_pe(places, count, error);
    struct found_file found;
    if (!file_search_binary(places, count, &found, error))
        return NULL;
    Dwfl *session;
    int fd = zstd_sections_expand(found.fd);
    Dwfl_Module *module = binary_open_module(found.path, fd, &session);
    g_free(found.path);
    if (!module) {
        *error = "is not a readable ELF file";
        close(fd);
        dwfl_end(session);
        return NULL;
    }
    struct binary *binary = g_new(struct binary, 1);
    *binary = (struct binary){.session = session, .recorded_path = places->path};
    void **context;
    dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = binary;
    binary->expanded_sections = zlib_sections_expand(module);
    binary->parts = (struct binary_parts){module, symbol_table_read(module), debug_info_open(module),
                                          .modified_ns = found.modified_ns};
    /* libdw would go on to use a file of dwz's that we have rejected, and take other functions' names from it. */
    if (binary->stale_debug_file)
        g_clear_pointer(&binary->parts.debug_info, debug_info_close);
    binary->parts.unread_dwarf = explain_unread_dwarf(binary);
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    symbol_table_free(binary->parts.symbols);
    debug_info_close(binary->parts.debug_info);
    g_clear_pointer(&binary->pe, pe_binary_close);
    dwfl_end(binary->session);
    g_clear_pointer(&binary->expanded_sections, g_array_unref);
    g_free(binary);
}

const struct binary_parts *binary_parts(const struct binary *binary)
{
    return &binary->parts;
}

bool binary_has_debug_info(const struct binary *binary)
{
    return binary->pe ? binary->parts.pdb || pe_has_own_dwarf(binary->parts.module) : binary->parts.debug_info != NULL;
}

bool binary_is_fully_read(const struct binary *binary)
{
    const struct binary_parts *parts = &binary->parts;
    return (parts->pdb ? pdb_is_readable(parts->pdb) : parts->debug_info != NULL) && !parts->unread_dwarf;
}

const char *binary_unread_debug_info(const struct binary *binary)
{
    const struct binary_parts *parts = &binary->parts;
    return parts->pdb && !parts->unread_dwarf ? pdb_problem(parts->pdb) : parts->unread_dwarf;
}

/* One binary may have both: mingw's libraries bring DWARF into a program that was built with a PDB. */
static bool append_from_pdb(struct binary *binary, uint64_t address, GArray *frames)
{
    const struct binary_parts *parts = &binary->parts;
    guint known = frames->len;
    Dwarf_Die function;
    if (parts->pdb && !debug_info_entry_at(parts->debug_info, parts->image_base + address, &function))
        pdb_frames_at(parts->pdb, address, frames);
    return frames->len > known;
}

/* The symbol's name is preferred, because it is the public name where DWARF has an internal alias. But only a PDB gives
 * a readable name where the symbol has Microsoft's mangling. */
static void name_by_symbol(struct binary *binary, uint64_t address, struct source_frame *frame)
{
    struct source_frame named = *frame;
    symbol_table_name_frame(binary->parts.symbols, binary->parts.image_base + address, &named);
    if (!frame->function || named.function[0] != '?')
        *frame = named;
}

struct source_frame binary_function_at(struct binary *binary, uint64_t address)
{
    struct source_frame frame = debug_info_function_at(binary->parts.debug_info, binary->parts.image_base + address);
    g_autoptr(GArray) frames = binary->parts.pdb ? g_array_new(FALSE, FALSE, sizeof frame) : NULL;
    if (frames && append_from_pdb(binary, address, frames))
        frame = g_array_index(frames, struct source_frame, frames->len - 1);
    name_by_symbol(binary, address, &frame);
    return frame;
}

void binary_frames_before(struct binary *binary, uint64_t address, GArray *frames)
{
    if (!append_from_pdb(binary, address - 1, frames))
        debug_info_frames_at(binary->parts.debug_info, binary->parts.image_base + address - 1, frames);
    name_by_symbol(binary, address - 1, &g_array_index(frames, struct source_frame, frames->len - 1));
}
