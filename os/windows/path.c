#include "os/path.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "os/file.h"
#include "os/memory.h"
#include "os/windows/win32.h"

#define LONG_PREFIX L"\\\\?\\"
#define LONG_SHARE_PREFIX LONG_PREFIX L"UNC"
#define LENGTH_OF(literal) (sizeof(literal) / sizeof *(literal)-1)

struct wide_path {
    wchar_t whole[OS_PATH_SIZE], name[OS_PATH_SIZE];
};

void win32_to_utf8(const wchar_t *wide, int length, char *text, size_t capacity)
{
    memset(text, 0, capacity);
    WideCharToMultiByte(CP_UTF8, 0, wide, length, text, (int)capacity - 1, NULL, NULL);
}

void win32_to_path(const wchar_t *wide, int length, char *path, size_t capacity)
{
    win32_to_utf8(wide, length, path, capacity);
    os_path_tidy(path);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void replace_start(char *path, size_t length, const char *start)
{
    size_t rest = strlen(path + length) + 1;
    memmove(path + strlen(start), path + length, rest);
    while (*start)
        *path++ = *start++;
}

void os_path_tidy(char *path)
{
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    if (starts_with(path, "//?/UNC/"))
        replace_start(path, strlen("//?/UNC"), "/");
    else if (starts_with(path, "//?/"))
        replace_start(path, strlen("//?/"), "");
}

static bool is_within_limit(size_t length)
{
    if (length >= OS_PATH_SIZE - LENGTH_OF(LONG_SHARE_PREFIX))
        SetLastError(ERROR_FILENAME_EXCED_RANGE);
    return length > 0 && length < OS_PATH_SIZE - LENGTH_OF(LONG_SHARE_PREFIX);
}

static bool make_absolute(struct wide_path *path)
{
    if (!is_within_limit(GetFullPathNameW(path->name, OS_PATH_SIZE, path->whole, NULL)))
        return false;
    bool is_share = path->whole[0] == '\\';
    bool is_device = is_share && (path->whole[2] == '.' || path->whole[2] == '?');
    if (!is_device) {
        wcscpy(path->name, path->whole + is_share);
        wcscat(wcscpy(path->whole, is_share ? LONG_SHARE_PREFIX : LONG_PREFIX), path->name);
    }
    return true;
}

/* NTFS would take what follows a colon for a stream of another file. */
static bool copy_name(struct wide_path *path)
{
    if (wcschr(path->name, ':')) {
        SetLastError(ERROR_INVALID_NAME);
        return false;
    }
    wcscpy(path->whole, path->name);
    return true;
}

static wchar_t *widen(int folder, const char *name, size_t length)
{
    struct wide_path *path = os_map(sizeof *path);
    if (!path) {
        errno = ENOMEM;
        return NULL;
    }
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, name, (int)length, path->name, OS_PATH_SIZE - 1) &&
        (folder == OS_WORKING_FOLDER ? make_absolute(path) : copy_name(path)))
        return path->whole;
    win32_fail();
    os_unmap(path, sizeof *path);
    return NULL;
}

wchar_t *win32_path_new(int folder, const char *name)
{
    return widen(folder, name, strlen(name));
}

void win32_path_free(wchar_t *path)
{
    os_unmap(path, sizeof(struct wide_path));
}

bool os_path_of_folder(const char *path, size_t length, char folder[OS_PATH_SIZE])
{
    wchar_t *wide = length ? widen(OS_WORKING_FOLDER, path, length) : win32_path_new(OS_WORKING_FOLDER, "./");
    if (wide)
        win32_to_path(wide, -1, folder, OS_PATH_SIZE);
    win32_path_free(wide);
    return wide != NULL;
}

static char *(*wine_unix_name)(const wchar_t *path);

/* Ahead of time, since it takes the loader's lock. */
__attribute__((constructor)) static void find_wine(void)
{
    wine_unix_name = win32_find_function(L"kernel32.dll", "wine_get_unix_file_name");
}

static void change_for_wine(char path[OS_PATH_SIZE])
{
    static const char root_drive[] = "/dosdevices/z:/";
    wchar_t *wide = win32_path_new(OS_WORKING_FOLDER, path);
    char *name = wide ? wine_unix_name(wide) : NULL;
    win32_path_free(wide);
    if (!name)
        return;
    const char *drive = strstr(name, root_drive);
    snprintf(path, OS_PATH_SIZE, "%s", drive ? drive + strlen(root_drive) - 1 : name);
    HeapFree(GetProcessHeap(), 0, name);
}

void win32_path_in_wsl(char path[OS_PATH_SIZE])
{
    char drive[] = "/mnt/?";
    if (path[1] == ':' && strlen(path) + sizeof drive < OS_PATH_SIZE) {
        *strchr(drive, '?') = (char)(path[0] | ('a' - 'A'));
        replace_start(path, strlen("C:"), drive);
    } else if (starts_with(path, "//wsl$/") || starts_with(path, "//wsl.localhost/")) {
        const char *after_distribution = strchr(strchr(path + strlen("//"), '/') + 1, '/');
        replace_start(path, after_distribution ? (size_t)(after_distribution - path) : 0, "");
    }
}

void os_path_for_command(char path[OS_PATH_SIZE])
{
    if (wine_unix_name)
        change_for_wine(path);
    else
        win32_path_in_wsl(path);
}
