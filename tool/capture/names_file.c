#include "tool/capture/names_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool/capture/capture.h"
#include "tool/capture/sealed_file.h"

enum { LOCK_ATTEMPTS = 200, LOCK_RETRY_US = 10000 };

static int open_names(int directory_fd)
{
    return openat(directory_fd, NAMES_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

enum preamble_status names_file_read(int directory_fd, GVariant **seals, GVariant **symbols)
{
    g_autoptr(GVariant) both = NULL;
    enum preamble_status status =
        sealed_file_read(directory_fd, NAMES_FILE, NAMES_MAGIC, "(" SEALS_TYPE SYMBOLS_TYPE ")", &both);
    *seals = both ? g_variant_get_child_value(both, 0) : NULL;
    *symbols = both ? g_variant_get_child_value(both, 1) : NULL;
    return status;
}

bool names_file_is_same(GVariant *a, GVariant *b)
{
    if (!a || !b)
        return a == b;
    size_t size = g_variant_get_size(a);
    return size == g_variant_get_size(b) &&
           (size == 0 || memcmp(g_variant_get_data(a), g_variant_get_data(b), size) == 0);
}

static bool write_file(const struct capture *capture, GVariant *seals, GVariant *symbols, bool replaces)
{
    /* The layout is the same in every version, so the program that made the capture can still read it. */
    struct sealed_file file = {capture->directory_fd, NAMES_FILE, NAMES_MAGIC,
                               capture->has_manifest ? capture->manifest.preamble.version : CAPTURE_VERSION};
    return sealed_file_write(&file, g_variant_new_tuple((GVariant *[]){seals, symbols}, 2), replaces);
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
