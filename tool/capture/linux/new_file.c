#include "tool/capture/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "os/file.h"

enum { MODE = S_IRUSR | S_IWUSR, NAME_ATTEMPTS = 100 };
/* An early file takes at most this share of the free space, which the profiled program may need. */
enum { GROWTH_STEP = 2 << 20, FREE_SPACE_SHARE = 16 };

static struct {
    char *path; /* NULL if there is none */
    int fd;
    struct os_file_id folder;
    uint64_t size;
} early;

static struct {
    int folder;
    char name[NAME_MAX + 1], temporary[NAME_MAX + 1];
    char link[32]; /* the path under /proc of a file that has no name, or empty */
    volatile sig_atomic_t has_temporary;
} file;

void new_file_discard(void)
{
    if (file.has_temporary)
        unlinkat(file.folder, file.temporary, 0);
    file.has_temporary = false;
}

static void discard_and_end(int number)
{
    new_file_discard();
    signal(number, SIG_DFL);
    raise(number);
}

static void discard_on_interruption(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (signal(numbers[i], discard_and_end) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static int link_as(const char *name)
{
    return linkat(AT_FDCWD, file.link, file.folder, name, AT_SYMLINK_FOLLOW);
}

static int create_as(const char *name)
{
    return openat(file.folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, MODE);
}

static int create_unnamed(int folder)
{
    return openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, MODE);
}

/* Returns what `make` returned. */
static int take_temporary_name(int (*make)(const char *name))
{
    discard_on_interruption();
    int result = -1;
    errno = EEXIST;
    for (int attempt = 0; attempt < NAME_ATTEMPTS && result < 0 && errno == EEXIST; attempt++) {
        snprintf(file.temporary, sizeof file.temporary, "%.248s.%06x", file.name, g_random_int() & 0xffffff);
        result = make(file.temporary);
    }
    file.has_temporary = result >= 0;
    return result;
}

bool new_file_grow_early(const char *path, uint64_t size)
{
    if (!early.path) {
        g_autofree char *parent = g_path_get_dirname(path);
        int folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        early.path = g_strdup(path);
        early.fd = os_file_identify(folder, &early.folder) ? create_unnamed(folder) : -1;
        close(folder);
        signal(SIGXFSZ, SIG_IGN);
    }
    struct statvfs disk;
    if (early.size + GROWTH_STEP > size || fstatvfs(early.fd, &disk) != 0 ||
        disk.f_bavail * disk.f_frsize / FREE_SPACE_SHARE < size)
        return false;
    static char zeros[GROWTH_STEP];
    bool has_grown = os_write_at(early.fd, &(struct os_bytes){zeros, sizeof zeros}, 1, early.size);
    early.size += has_grown ? sizeof zeros : 0;
    return has_grown;
}

/* The folder may have been replaced since. */
static int take_early_file(const char *path)
{
    if (g_strcmp0(path, early.path) != 0)
        return -1;
    g_clear_pointer(&early.path, g_free);
    g_autofree char *parent = g_path_get_dirname(path);
    if (os_path_is(parent, &early.folder))
        return early.fd;
    close(early.fd);
    return -1;
}

static int open_unnamed(const char *path)
{
    int fd = take_early_file(path);
    if (fd < 0)
        fd = create_unnamed(file.folder);
    snprintf(file.link, sizeof file.link, "/proc/self/fd/%d", fd);
    if (fd >= 0 && access(file.link, F_OK) == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    file.link[0] = '\0';
    return -1;
}

static void close_folder(void)
{
    int cause = errno;
    close(file.folder);
    errno = cause;
}

int new_file_open(int folder, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    errno = ENAMETOOLONG;
    if (g_strlcpy(file.name, name, sizeof file.name) >= sizeof file.name ||
        (file.folder = openat(folder, parent, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return -1;
    signal(SIGXFSZ, SIG_IGN);
    int fd = open_unnamed(path);
    if (fd < 0 && (fd = take_temporary_name(create_as)) < 0)
        close_folder();
    return fd;
}

static bool finish(int fd, int error, bool replaces)
{
    /* A link cannot replace a file, so that takes a temporary name for an instant. */
    if (!error && file.link[0] && link_as(file.name) != 0 &&
        (errno != EEXIST || !replaces || take_temporary_name(link_as) != 0))
        error = errno;
    if (close(fd) != 0 && !error)
        error = errno;
    if (!error && file.has_temporary &&
        (replaces ? renameat(file.folder, file.temporary, file.folder, file.name)
                  : linkat(file.folder, file.temporary, file.folder, file.name, 0)) != 0)
        error = errno;
    if (error || !replaces)
        new_file_discard();
    file.has_temporary = false;
    errno = error;
    close_folder();
    return !error;
}

bool new_file_close(int fd, int error)
{
    return finish(fd, error, true);
}

bool new_file_close_if_absent(int fd, int error)
{
    return finish(fd, error, false);
}
