#include "tool/capture/sealed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/capture/new_file.h"

enum { MAX_FILE_SIZE = 1 << 30 };

enum preamble_status sealed_file_read(int directory_fd, const char *name, const char *magic, const char *type,
                                      GVariant **contents)
{
    *contents = NULL;
    int fd = openat(directory_fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? PREAMBLE_VALID : PREAMBLE_DAMAGED;
    struct stat status;
    size_t size = fstat(fd, &status) == 0 && status.st_size <= MAX_FILE_SIZE ? (size_t)status.st_size : 0;
    struct file_preamble *file = g_malloc(size + 1);
    bool is_whole = size > sizeof *file && os_read_at(fd, file, size, 0) == size;
    close(fd);
    enum preamble_status result = is_whole ? preamble_check(file, magic, size) : PREAMBLE_DAMAGED;
    if (result == PREAMBLE_VALID)
        *contents = g_variant_ref_sink(
            g_variant_new_from_data(G_VARIANT_TYPE(type), file + 1, size - sizeof *file, FALSE, g_free, file));
    else
        g_free(file);
    return result;
}

/* Whoever can read the capture must be able to read this file, or it would count as damaged. It may be root who writes
 * it, since a leak scan can need root. */
static void share_like_manifest(int fd, int directory_fd)
{
    struct stat manifest;
    if (fstatat(directory_fd, MANIFEST_FILE, &manifest, AT_SYMLINK_NOFOLLOW) != 0 ||
        (manifest.st_uid != geteuid() && geteuid() != 0))
        return;
    bool has_group = fchown(fd, manifest.st_uid, manifest.st_gid) == 0;
    fchmod(fd, S_IRUSR | S_IWUSR | (manifest.st_mode & (S_IROTH | (has_group ? S_IRGRP : 0))));
}

bool sealed_file_write(const struct sealed_file *file, GVariant *contents, bool replaces)
{
    g_autoptr(GVariant) held = g_variant_ref_sink(contents);
    size_t size = sizeof(struct file_preamble) + g_variant_get_size(held);
    errno = EFBIG;
    if (size > MAX_FILE_SIZE)
        return false;
    g_autofree struct file_preamble *bytes = g_malloc(size);
    g_variant_store(held, bytes + 1);
    preamble_seal_as(bytes, file->magic, size, file->version);

    int fd = new_file_open(file->directory_fd, file->name);
    if (fd >= 0)
        share_like_manifest(fd, file->directory_fd);
    return fd >= 0 && (replaces ? new_file_close : new_file_close_if_absent)(fd, os_write(fd, bytes, size) ? 0 : errno);
}
