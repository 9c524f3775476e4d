#include "tool/symbols/file_search.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "os/linux/file_times.h"
#include "tool/symbols/debuginfod.h"
#include "tool/symbols/elf_file.h"
#include "tool/symbols/pe/pe_search.h"
#include "tool/symbols/search_path.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

static GPtrArray *new_paths(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

/* Takes ownership of `path`. */
static void add_here_and_under_sysroots(char *path, GPtrArray *paths)
{
    g_ptr_array_add(paths, path);
    search_path_under_sysroots(path, paths);
}

static void add_build_id_paths(const char *build_id, GPtrArray *paths)
{
    search_path_by_build_id(build_id, paths);
    if (strlen(build_id) > 2)
        add_here_and_under_sysroots(
            g_strdup_printf(SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2), paths);
}

/* Archives and container images keep only the whole seconds of a file's time. */
static bool has_recorded_time(const struct stat *status, const struct binary_identity *identity, bool is_original)
{
    return file_modified_ns(status) == identity->file_modified_ns ||
           (!is_original && file_modified_ns(status) == identity->file_modified_ns / 1000000000 * 1000000000);
}

static bool try_file(const char *path, const struct binary_identity *identity, struct found_file *found)
{
    struct stat status;
    bool is_original = path == identity->path;
    int fd = !path ? -1 : identity->build_id[0] ? elf_file_open_by_id(path, identity->build_id) : elf_file_open(path);
    if (fd < 0)
        return false;
    if (fstat(fd, &status) == 0 &&
        (identity->build_id[0] || path == identity->copy_path ||
         ((uint64_t)status.st_size == identity->file_size && has_recorded_time(&status, identity, is_original)))) {
        *found = (struct found_file){fd, g_strdup(path), is_original ? file_modified_ns(&status) : 0};
        return true;
    }
    close(fd);
    return false;
}

/* Type inference needs the code, which a separate debug file lacks. */
static bool try_files(const GPtrArray *paths, const struct binary_identity *identity, bool needs_code,
                      struct found_file *found)
{
    for (guint i = 0; i < paths->len; i++) {
        if (!try_file(paths->pdata[i], identity, found))
            continue;
        if (!needs_code || elf_file_summarize(found->fd).has_code)
            return true;
        close(found->fd);
        g_free(found->path);
    }
    return false;
}

static void add_other_paths(const struct binary_identity *identity, GPtrArray *paths)
{
    /* Captures from earlier versions have the kernel's suffix in the paths of deleted files. */
    const char *suffix = g_strrstr(identity->path, " (deleted)");
    char *path = suffix ? g_strndup(identity->path, (size_t)(suffix - identity->path)) : g_strdup(identity->path);
    g_autofree char *name = g_path_get_basename(path);
    if (suffix)
        g_ptr_array_add(paths, g_strdup(path));
    search_path_under_sysroots(path, paths);
    search_path_by_name(name, paths);
    g_free(path);
    /* The binary may have been moved together with the capture. */
    if (identity->copy_path && identity->build_id[0]) {
        g_autofree char *capture = g_path_get_dirname(identity->copy_path);
        g_ptr_array_add(paths, g_build_filename(capture, "..", name, NULL));
    }
}

static bool try_servers(enum debuginfod_file kind, const struct binary_identity *identity, struct found_file *found)
{
    g_autofree char *path = debuginfod_fetch(kind, identity->build_id);
    return try_file(path, identity, found);
}

static const char *why_unusable(const char *path)
{
    int fd = elf_file_open(path);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR ? "is missing" : "cannot be read";
    close(fd);
    return "has changed since it was recorded";
}

bool file_search_binary(const struct binary_identity *places, size_t count, struct found_file *found,
                        const char **error)
{
    for (size_t i = 0; i < count; i++)
        if (try_file(places[i].path, &places[i], found))
            return true;
    g_autoptr(GPtrArray) paths = new_paths();
    for (size_t i = 0; i < count; i++) {
        if (try_file(places[i].copy_path, &places[i], found))
            return true;
        add_other_paths(&places[i], paths);
    }
    add_build_id_paths(places->build_id, paths);
    *error = why_unusable(places->path);
    /* The vDSO has no file, and its name has no slash. */
    bool asks_servers = strchr(places->path, '/');
    return try_files(paths, places, true, found) ||
           (asks_servers && try_servers(DEBUGINFOD_EXECUTABLE, places, found)) ||
           try_files(paths, places, false, found) ||
           (asks_servers && try_servers(DEBUGINFOD_DEBUG_FILE, places, found));
}

const char *file_search_advice(const struct binary_identity *identity)
{
    if (identity->is_windows)
        return pe_search_advice(identity);
    if (!identity->build_id[0])
        return "it has no build id, so --sysroot and --symbols find only a file of the same name, size and time";
    if (debuginfod_error())
        return debuginfod_error();
    g_autofree char *advice =
        g_strdup_printf(search_path_is_empty() ? "name a folder that has build id %s with --sysroot or --symbols"
                                               : "no file with build id %s was found by --sysroot or --symbols",
                        identity->build_id);
    return intern(advice);
}

static bool has_checksum(int fd, uint32_t wanted)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    return file &&
           crc32_z(0, (const Bytef *)g_mapped_file_get_contents(file), g_mapped_file_get_length(file)) == wanted;
}

/* The places where gdb looks for a linked file. */
static void add_linked_paths(const struct debug_link *link, GPtrArray *paths)
{
    for (size_t i = 0; i < G_N_ELEMENTS(link->binary_paths); i++) {
        g_autofree char *real = realpath(link->binary_paths[i], NULL);
        const char *spellings[] = {link->binary_paths[i], real};
        for (size_t j = 0; j < G_N_ELEMENTS(spellings) && spellings[j]; j++) {
            g_autofree char *folder = g_path_get_dirname(spellings[j]);
            g_autofree char *own_name = g_path_get_basename(spellings[j]);
            g_autofree char *name = link->name ? g_strdup(link->name) : g_strconcat(own_name, ".debug", NULL);
            if (strcmp(name, own_name) != 0)
                add_here_and_under_sysroots(g_build_filename(folder, name, NULL), paths);
            add_here_and_under_sysroots(g_build_filename(folder, ".debug", name, NULL), paths);
            add_here_and_under_sysroots(g_build_filename(SYSTEM_DEBUG_FOLDER, folder, name, NULL), paths);
        }
    }
    if (link->name && link->name[0] == '/') {
        add_here_and_under_sysroots(g_strdup(link->name), paths);
    } else if (link->name) {
        g_ptr_array_add(paths, g_build_filename(SYSTEM_DEBUG_FOLDER, link->name, NULL));
        search_path_by_name(link->name, paths);
    }
}

static int open_debug_file(const char *path, const struct debug_link *link, char **mismatch)
{
    int fd = path ? elf_file_open(path) : -1;
    if (fd < 0)
        return -1;
    struct elf_summary summary = elf_file_summarize(fd);
    bool is_same_build = link->build_id[0] && summary.build_id[0] ? g_str_has_prefix(summary.build_id, link->build_id)
                                                                  : link->name && has_checksum(fd, link->checksum);
    if (is_same_build && (summary.has_dwarf || summary.has_symbols || !summary.has_code))
        return fd;
    if (!is_same_build && link->name && !*mismatch)
        *mismatch = g_strdup(path);
    close(fd);
    return -1;
}

int file_search_debug_file(const struct debug_link *link, char **path, char **mismatch)
{
    g_autoptr(GPtrArray) paths = new_paths();
    g_autofree char *other_build = NULL;
    add_build_id_paths(link->build_id, paths);
    add_linked_paths(link, paths);
    int fd = -1;
    /* A file with only a symbol table is taken if no place has DWARF. */
    for (guint i = 0; i <= paths->len && (fd < 0 || !elf_file_summarize(fd).has_dwarf); i++) {
        g_autofree char *candidate =
            i < paths->len ? g_strdup(paths->pdata[i]) : debuginfod_fetch(DEBUGINFOD_DEBUG_FILE, link->build_id);
        int next = open_debug_file(candidate, link, &other_build);
        if (next < 0)
            continue;
        if (fd >= 0) {
            close(fd);
            g_free(*path);
        }
        fd = next;
        *path = g_steal_pointer(&candidate);
    }
    if (fd < 0)
        *mismatch = g_steal_pointer(&other_build);
    return fd;
}
