#include "tool/symbols/pe/windows_path.h"

#include <string.h>

#include "tool/symbols/search_path.h"

#define WSL_DRIVES "/mnt"

static char *with_forward_slashes(const char *path)
{
    return g_strdelimit(g_strdup(path), "\\", '/');
}

static bool is_wsl_share(const char *path)
{
    return g_ascii_strncasecmp(path, "//wsl.localhost/", strlen("//wsl.localhost/")) == 0 ||
           g_ascii_strncasecmp(path, "//wsl$/", strlen("//wsl$/")) == 0;
}

bool windows_path_is_absolute(const char *path)
{
    return windows_path_has_drive(path) || g_str_has_prefix(path, "\\\\") || is_wsl_share(path);
}

char *windows_path_join(const char *folder, const char *path)
{
    g_autofree char *given = with_forward_slashes(path), *base = with_forward_slashes(folder);
    /* libdw takes a path with a drive for a relative one, and puts a folder before it. */
    const char *own = given;
    for (const char *slash = given; (slash = strchr(slash, '/')); slash++)
        own = windows_path_has_drive(slash + 1) ? slash + 1 : own;
    g_autofree char *whole =
        own[0] == '/' || windows_path_has_drive(own) ? g_strdup(own) : g_strconcat(base, "/", own, NULL);
    int drive_length = windows_path_has_drive(whole) ? 2 : 0;
    g_autofree char *rest = g_canonicalize_filename(whole + drive_length, "/");
    return g_strdup_printf("%.*s%s", drive_length, whole, rest);
}

const char *windows_path_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

static char *fold_case(const char *name)
{
    return g_utf8_validate(name, -1, NULL) ? g_utf8_casefold(name, -1) : g_ascii_strdown(name, -1);
}

/* Returns a new string, or NULL if the folder has no such entry. */
static char *find_entry(const char *folder, const char *name)
{
    g_autofree char *exact = g_build_filename(folder, name, NULL);
    if (g_file_test(exact, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&exact);
    g_autofree char *wanted = fold_case(name);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *entry; listing && (entry = g_dir_read_name(listing));) {
        g_autofree char *folded = fold_case(entry);
        if (strcmp(folded, wanted) == 0)
            return g_build_filename(folder, entry, NULL);
    }
    return NULL;
}

void windows_path_find_in(const char *folder, const char *name, GPtrArray *paths)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    char *path = g_strdup(folder);
    for (char **part = parts; *part && path; part++) {
        g_autofree char *parent = path;
        path = find_entry(parent, *part);
    }
    if (path)
        g_ptr_array_add(paths, path);
}

/* wine links each drive from dosdevices/c:, and each share from dosdevices/unc/server/share. */
static void find_under_wine(const char *path, GPtrArray *paths)
{
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".wine", NULL);
    g_autofree char *inner = g_strconcat("dosdevices/", path[0] == '/' ? "unc" : "", path, NULL);
    const char *chosen = g_getenv("WINEPREFIX");
    if (chosen && chosen[0])
        windows_path_find_in(chosen, inner, paths);
    windows_path_find_in(usual, inner, paths);
}

static void find_under_sysroots(const char *path, GPtrArray *paths)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new_with_free_func(g_free);
    search_path_under_sysroots("/", roots);
    for (guint i = 0; i < roots->len; i++)
        windows_path_find_in(roots->pdata[i], path, paths);
}

static void find_on_drive(const char *path, GPtrArray *paths)
{
    const char *rest = path + strlen("C:");
    g_autofree char *under_letter = g_strdup_printf("%c%s", g_ascii_tolower(path[0]), rest);
    find_under_wine(path, paths);
    windows_path_find_in(WSL_DRIVES, under_letter, paths);
    /* Every wine prefix starts with Z: as the root, and the one that ran the program may be gone. */
    if (under_letter[0] == 'z')
        windows_path_find_in("/", rest, paths);
    find_under_sysroots(under_letter, paths);
    find_under_sysroots(rest, paths);
}

void windows_path_find(const char *path, GPtrArray *paths)
{
    g_autofree char *forward = with_forward_slashes(path);
    const char *plain = g_str_has_prefix(forward, "//?/") ? forward + strlen("//?/") : forward;
    if (windows_path_has_drive(plain)) {
        find_on_drive(plain, paths);
        return;
    }
    if (is_wsl_share(plain)) {
        /* The distribution's name follows the server's. */
        const char *rest = strchr(strchr(plain + 2, '/') + 1, '/');
        windows_path_find_in("/", rest ? rest : "", paths);
    } else if (g_str_has_prefix(plain, "//")) {
        find_under_wine(plain, paths);
    } else if (plain[0] == '/') {
        windows_path_find_in("/", plain, paths);
    }
    find_under_sysroots(plain, paths);
}
