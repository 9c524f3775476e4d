#include "tool/symbols/search_path.h"

#include <sys/stat.h>
#include <unistd.h>

#include "tool/symbols/elf_file.h"
#include "tool/symbols/intern.h"

enum { MAX_LINKS = 40 };

struct indexed_file {
    const char *path;
    struct elf_summary summary;
};

static GSList *sysroots, *symbol_places;
static GPtrArray *other_files;

void search_path_add_sysroot(const char *folder)
{
    sysroots = g_slist_append(sysroots, (void *)folder);
}

void search_path_add_symbols(const char *place)
{
    symbol_places = g_slist_append(symbol_places, (void *)place);
}

bool search_path_is_empty(void)
{
    return !sysroots && !symbol_places;
}

bool search_path_is_under_sysroot(const char *path)
{
    for (const GSList *root = sysroots; root; root = root->next)
        if (g_str_has_prefix(path, root->data))
            return true;
    return false;
}

/* A container's files have absolute links, which would otherwise lead to this machine's files. */
static char *resolve_under(const char *root, const char *path)
{
    g_autoptr(GString) done = g_string_new(root), rest = g_string_new(path);
    for (int links = 0; rest->len > 0 && links < MAX_LINKS;) {
        size_t length = strcspn(rest->str, "/"), before = done->len;
        g_autofree char *name = g_strndup(rest->str, length);
        g_string_erase(rest, 0, (gssize)MIN(length + 1, rest->len));
        if (strcmp(name, "..") == 0 && before > strlen(root))
            g_string_truncate(done, (size_t)(strrchr(done->str, '/') - done->str));
        if (!name[0] || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        g_string_append_printf(done, "/%s", name);
        g_autofree char *target = g_file_read_link(done->str, NULL);
        if (!target)
            continue;
        links++;
        g_string_truncate(done, target[0] == '/' ? strlen(root) : before);
        g_string_prepend(g_string_prepend_c(rest, '/'), target);
    }
    return g_strdup(done->str);
}

void search_path_under_sysroots(const char *path, GPtrArray *paths)
{
    for (const GSList *root = sysroots; root; root = root->next)
        g_ptr_array_add(paths, resolve_under(root->data, path));
}

static void index_file(const char *path, GArray *files)
{
    int fd = elf_file_open(path);
    if (fd < 0)
        return;
    struct elf_summary summary = elf_file_summarize(fd);
    close(fd);
    if (summary.is_elf)
        g_array_append_val(files, ((struct indexed_file){intern(path), summary}));
    else
        g_ptr_array_add(other_files, g_strdup(path));
}

/* Links to folders are not followed, so there are no cycles. */
static void index_place(const char *place, GArray *files)
{
    GQueue folders = G_QUEUE_INIT;
    index_file(place, files);
    for (char *folder = g_strdup(place); folder; g_free(folder), folder = g_queue_pop_head(&folders)) {
        g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
        for (const char *name; listing && (name = g_dir_read_name(listing));) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            struct stat status;
            if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
                g_queue_push_tail(&folders, g_steal_pointer(&path));
            else
                index_file(path, files);
        }
    }
}

static int compare_detail(const void *first, const void *second)
{
    const struct elf_summary *a = &((const struct indexed_file *)first)->summary;
    const struct elf_summary *b = &((const struct indexed_file *)second)->summary;
    return 2 * (b->has_dwarf - a->has_dwarf) + b->has_symbols - a->has_symbols;
}

static const GArray *indexed_files(void)
{
    static GArray *files;
    if (!files) {
        files = g_array_new(FALSE, FALSE, sizeof(struct indexed_file));
        other_files = g_ptr_array_new();
        for (const GSList *place = symbol_places; place; place = place->next)
            index_place(place->data, files);
        g_array_sort(files, compare_detail);
    }
    return files;
}

const GPtrArray *search_path_other_files(void)
{
    indexed_files();
    return other_files;
}

void search_path_by_build_id(const char *build_id, GPtrArray *paths)
{
    const GArray *files = indexed_files();
    for (guint i = 0; build_id[0] && i < files->len; i++) {
        const struct indexed_file *file = &g_array_index(files, struct indexed_file, i);
        if (g_str_has_prefix(file->summary.build_id, build_id))
            g_ptr_array_add(paths, g_strdup(file->path));
    }
}

void search_path_by_name(const char *name, GPtrArray *paths)
{
    const GArray *files = indexed_files();
    for (guint i = 0; i < files->len; i++) {
        const char *path = g_array_index(files, struct indexed_file, i).path;
        g_autofree char *own_name = g_path_get_basename(path);
        if (strcmp(own_name, name) == 0)
            g_ptr_array_add(paths, g_strdup(path));
    }
}
