#include "tool/symbols/pe/pe_search.h"

#include <unistd.h>
#include <zlib.h>

#include "os/linux/file_times.h"
#include "tool/symbols/pe/pdb_file.h"
#include "tool/symbols/pe/windows_path.h"
#include "tool/symbols/search_path.h"

#define CHANGED "has changed since it was recorded"

static GPtrArray *new_paths(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static const char *build_id_of(const char *path)
{
    struct pe_file *file = pe_file_open(path);
    const char *build_id = file ? file->build_id : pdb_file_summarize(path).build_id;
    pe_file_close(file);
    return build_id;
}

/* Appends the PE and PDB files under --symbols that have this id. */
static void add_by_build_id(const char *build_id, GPtrArray *paths)
{
    static GPtrArray *ids;
    const GPtrArray *files = search_path_other_files();
    if (!ids) {
        ids = g_ptr_array_new();
        for (guint i = 0; i < files->len; i++)
            g_ptr_array_add(ids, (void *)build_id_of(files->pdata[i]));
    }
    for (guint i = 0; i < files->len; i++)
        if (g_strcmp0(ids->pdata[i], build_id) == 0)
            g_ptr_array_add(paths, g_strdup(files->pdata[i]));
}

static void add_beside(const char *neighbour, const char *name, GPtrArray *paths)
{
    g_autofree char *folder = g_path_get_dirname(neighbour);
    windows_path_find_in(folder, name, paths);
}

static void add_beside_capture(const struct binary_identity *identity, const char *name, GPtrArray *paths)
{
    g_autofree char *from_inside = g_build_filename("..", name, NULL);
    if (identity->copy_path)
        add_beside(identity->copy_path, from_inside, paths);
}

/* An id that is made of the headers does not change with an edit in place, so the checksum must still hold. */
static struct pe_file *open_build(const char *path, const char *build_id)
{
    struct pe_file *file = pe_file_open(path);
    if (file && (strcmp(file->build_id, build_id) != 0 || (!file->has_codeview_id && pe_fails_checksum(file))))
        g_clear_pointer(&file, pe_file_close);
    return file;
}

/* Takes the first that is whole, or else the first that is cut short. */
static struct pe_file *open_best(const GPtrArray *paths, const char *build_id, struct pe_file *best)
{
    for (guint i = 0; i < paths->len && (!best || best->is_cut_short); i++) {
        struct pe_file *file = open_build(paths->pdata[i], build_id);
        bool is_better = file && (!best || !file->is_cut_short);
        pe_file_close(is_better ? best : file);
        best = is_better ? file : best;
    }
    return best;
}

static const char *why_unusable(const char *path)
{
    if (access(path, R_OK) != 0)
        return "cannot be read";
    struct pe_file *file = pe_file_open(path);
    const char *cause = !file || file->is_cut_short ? "is damaged or cut short" : CHANGED;
    pe_file_close(file);
    return cause;
}

struct pe_file *pe_search_binary(const struct binary_identity *places, size_t count, uint64_t *modified_ns,
                                 const char **error)
{
    g_autoptr(GPtrArray) originals = new_paths(), others = new_paths();
    for (size_t i = 0; i < count; i++)
        windows_path_find(places[i].path, originals);
    struct pe_file *file = open_best(originals, places->build_id, NULL);
    struct stat status;
    *modified_ns = 0;
    if (file && !file->is_cut_short) {
        /* Under a sysroot it may be a copy, whose time says nothing of the build's. */
        *modified_ns =
            !search_path_is_under_sysroot(file->path) && fstat(file->fd, &status) == 0 ? file_modified_ns(&status) : 0;
        return file;
    }
    for (size_t i = 0; i < count; i++)
        add_beside_capture(&places[i], windows_path_name(places[i].path), others);
    add_by_build_id(places->build_id, others);
    file = open_best(others, places->build_id, file);
    if (!file)
        *error = originals->len ? why_unusable(originals->pdata[0]) : "is missing";
    return file;
}

const char *pe_search_advice(const struct binary_identity *identity)
{
    if (!search_path_is_empty())
        return "no file of that build was found by --sysroot or --symbols";
    g_autoptr(GPtrArray) paths = new_paths();
    windows_path_find(identity->path, paths);
    return paths->len ? "name a folder that has the build that ran with --symbols"
                      : "put it beside the capture, name its folder with --symbols, or set WINEPREFIX if wine ran it";
}

static const char *explain_lack(const char *name, const char *mismatch, bool is_damaged)
{
    g_autofree char *text =
        !mismatch
            ? g_strdup_printf("%s was not found; put it beside the binary, or name its folder with --symbols", name)
        : is_damaged ? g_strdup_printf("%s is damaged or cut short; copy it again", mismatch)
                     : g_strdup_printf("%s is from another build; replace it, or name the right one's folder with "
                                       "--symbols",
                                       mismatch);
    return intern(text);
}

/* The section has a file name, padding, and the CRC-32 of that file. */
static const char *read_debug_link(const struct pe_file *file, uint32_t *checksum)
{
    const struct pe_section *section = pe_section_named(file, ".gnu_debuglink");
    const char *name = section ? pe_string_at(file, section->address) : NULL;
    const uint8_t *stored = name ? pe_bytes_at(file, section->address + (strlen(name) + 4) / 4 * 4, 4) : NULL;
    *checksum = stored ? pe_u32(stored) : 0;
    return stored ? windows_path_name(name) : NULL;
}

static struct pe_file *open_linked(const struct pe_file *file, const struct binary_identity *identity,
                                   const char **problem)
{
    uint32_t checksum;
    const char *name = read_debug_link(file, &checksum), *mismatch = NULL;
    if (!name)
        return NULL;
    g_autoptr(GPtrArray) paths = new_paths();
    g_autofree char *hidden = g_build_filename(".debug", name, NULL);
    add_beside(file->path, name, paths);
    add_beside(file->path, hidden, paths);
    add_beside_capture(identity, name, paths);
    const GPtrArray *listed = search_path_other_files();
    for (guint i = 0; i < listed->len; i++)
        if (g_ascii_strcasecmp(windows_path_name(listed->pdata[i]), name) == 0)
            g_ptr_array_add(paths, g_strdup(listed->pdata[i]));
    bool is_damaged = false;
    for (guint i = 0; i < paths->len; i++) {
        struct pe_file *linked = pe_file_open(paths->pdata[i]);
        if (linked && crc32_z(0, linked->data, linked->size) == checksum)
            return linked;
        if (!mismatch && strcmp(paths->pdata[i], file->path) != 0) {
            mismatch = paths->pdata[i];
            is_damaged = !linked || linked->is_cut_short;
        }
        pe_file_close(linked);
    }
    *problem = explain_lack(name, mismatch, is_damaged);
    return NULL;
}

struct pe_file *pe_search_debug_file(const struct pe_file *file, const struct binary_identity *identity,
                                     const char **problem)
{
    /* Stripping keeps a CodeView id, so the unstripped file may be under --symbols. */
    g_autoptr(GPtrArray) paths = new_paths();
    if (file->has_codeview_id)
        add_by_build_id(file->build_id, paths);
    for (guint i = 0; i < paths->len; i++) {
        struct pe_file *other = pe_file_open(paths->pdata[i]);
        if (other && !other->is_cut_short && other->image_base == file->image_base && pe_has_dwarf(other))
            return other;
        pe_file_close(other);
    }
    return open_linked(file, identity, problem);
}

const char *pe_search_pdb(const struct pe_file *file, const struct binary_identity *identity, const char **problem)
{
    const char *name = windows_path_name(file->pdb_path), *mismatch = NULL;
    g_autoptr(GPtrArray) paths = new_paths();
    add_beside(file->path, name, paths);
    windows_path_find(file->pdb_path, paths);
    add_beside_capture(identity, name, paths);
    add_by_build_id(file->build_id, paths);
    bool is_damaged = false;
    for (guint i = 0; i < paths->len; i++) {
        struct pdb_summary summary = pdb_file_summarize(paths->pdata[i]);
        if (summary.build_id == file->build_id && !summary.is_damaged)
            return intern(paths->pdata[i]);
        if (!mismatch) {
            mismatch = paths->pdata[i];
            is_damaged = !summary.build_id || summary.is_damaged;
        }
    }
    *problem = explain_lack(name, mismatch, is_damaged);
    return NULL;
}
