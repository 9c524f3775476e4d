#include "tool/capture/names_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/capture/capture.h"
#include "tool/capture/new_file.h"

enum { MAX_FILE_SIZE = 1 << 30, LOCK_ATTEMPTS = 200, LOCK_RETRY_US = 10000 };

static int open_names(int directory_fd)
{
    return openat(directory_fd, NAMES_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

enum preamble_status names_file_read(int directory_fd, GVariant **seals, GVariant **symbols)
{
    *seals = *symbols = NULL;
    int fd = open_names(directory_fd);
    if (fd < 0)
        return errno == ENOENT ? PREAMBLE_VALID : PREAMBLE_DAMAGED;
    struct stat status;
    size_t size = fstat(fd, &status) == 0 && status.st_size <= MAX_FILE_SIZE ? (size_t)status.st_size : 0;
    struct file_preamble *contents = g_malloc(size + 1);
    bool is_whole = size > sizeof *contents && os_read_at(fd, contents, size, 0) == size;
    close(fd);
    enum preamble_status result = is_whole ? preamble_check(contents, NAMES_MAGIC, size) : PREAMBLE_DAMAGED;
    if (result != PREAMBLE_VALID) {
        g_free(contents);
        return result;
    }
    g_autoptr(GVariant) both =
        g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE("(" SEALS_TYPE SYMBOLS_TYPE ")"), contents + 1,
                                                   size - sizeof *contents, FALSE, g_free, contents));
    *seals = g_variant_get_child_value(both, 0);
    *symbols = g_variant_get_child_value(both, 1);
    return PREAMBLE_VALID;
}

bool names_file_is_same(GVariant *a, GVariant *b)
{
    if (!a || !b)
        return a == b;
    size_t size = g_variant_get_size(a);
    return size == g_variant_get_size(b) &&
           (size == 0 || memcmp(g_variant_get_data(a), g_variant_get_data(b), size) == 0);
}

/* Whoever can read the capture must be able to read its names, or they would count as damaged. */
static void share_like_manifest(int fd, const struct capture *capture)
{
    struct stat manifest;
    if (fstat(capture->manifest_fd, &manifest) != 0 || manifest.st_uid != geteuid())
        return;
    bool has_group = fchown(fd, (uid_t)-1, manifest.st_gid) == 0;
    fchmod(fd, S_IRUSR | S_IWUSR | (manifest.st_mode & (S_IROTH | (has_group ? S_IRGRP : 0))));
}

static bool write_file(const struct capture *capture, GVariant *seals, GVariant *symbols, bool replaces)
{
    g_autoptr(GVariant) both = g_variant_ref_sink(g_variant_new_tuple((GVariant *[]){seals, symbols}, 2));
    size_t size = sizeof(struct file_preamble) + g_variant_get_size(both);
    errno = EFBIG;
    if (size > MAX_FILE_SIZE)
        return false;
    g_autofree struct file_preamble *contents = g_malloc(size);
    g_variant_store(both, contents + 1);
    /* The layout is the same in every version, so the program that made the capture can still read it. */
    preamble_seal_as(contents, NAMES_MAGIC, size,
                     capture->has_manifest ? capture->manifest.preamble.version : CAPTURE_VERSION);

    int fd = new_file_open(capture->directory_fd, NAMES_FILE);
    if (fd >= 0)
        share_like_manifest(fd, capture);
    return fd >= 0 &&
           (replaces ? new_file_close : new_file_close_if_absent)(fd, os_write(fd, contents, size) ? 0 : errno);
}

/* Writers lock the file that they replace: the directory's and the manifest's locks would hold up a recording. False
 * only if another command has the lock. A file system without locks gets none. */
static bool try_lock(int old_fd)
{
    return old_fd < 0 || flock(old_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static void unlock(int old_fd)
{
    int cause = errno;
    if (old_fd >= 0)
        close(old_fd);
    errno = cause;
}

bool names_file_write(const struct capture *capture, GVariant *seals, GVariant *symbols)
{
    int old_fd = open_names(capture->directory_fd);
    /* The wait is bounded, because the holder may have been stopped. */
    for (int attempt = 0; attempt < LOCK_ATTEMPTS && !try_lock(old_fd); attempt++)
        g_usleep(LOCK_RETRY_US);
    bool is_written = write_file(capture, seals, symbols, true);
    unlock(old_fd);
    return is_written;
}

bool names_file_may_update(const struct capture *capture)
{
    struct stat folder, manifest;
    bool is_archived = capture->saved_symbols && capture->manifest.preamble.version < CAPTURE_VERSION;
    return capture->has_manifest && !capture->has_damaged_names && !is_archived &&
           fstat(capture->directory_fd, &folder) == 0 && fstat(capture->manifest_fd, &manifest) == 0 &&
           manifest.st_uid == geteuid() && (folder.st_mode & manifest.st_mode & S_IWUSR);
}

void names_file_update(const struct capture *capture, GVariant *symbols)
{
    g_autoptr(GVariant) fresh = g_variant_ref_sink(symbols);
    g_autoptr(GVariant) seals_now = NULL;
    g_autoptr(GVariant) symbols_now = NULL;
    int old_fd = open_names(capture->directory_fd);
    if (try_lock(old_fd) && names_file_read(capture->directory_fd, &seals_now, &symbols_now) == PREAMBLE_VALID &&
        names_file_is_same(seals_now, capture->seals) && names_file_is_same(symbols_now, capture->saved_symbols))
        write_file(capture, seals_now ? seals_now : g_variant_new(SEALS_TYPE, NULL), fresh, old_fd >= 0);
    unlock(old_fd);
}
