#include "format/directory/copies.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/memory.h"

enum { PIECE_SIZE = 1 << 20 };

static bool reserve(struct manifest *manifest, uint64_t ring_size, uint64_t size)
{
    uint64_t limit = (ring_size && ring_size < manifest->max_size ? ring_size : manifest->max_size) / 4;
    /* A copy must not be what stops the recording. */
    if (size > limit || manifest_is_past(manifest, manifest->max_size - 2 * size))
        return false;
    if (atomic_fetch_add(&manifest->copied_bytes, size) + size > limit) {
        manifest->copied_bytes -= size;
        return false;
    }
    manifest_charge(manifest, size, ring_size ? size : 0);
    return true;
}

/* Unmaps each piece once it is written, so that the program's RSS does not grow by the file's size. */
static bool write_view(int fd, struct os_file_view *view)
{
    for (uint64_t offset = 0; view->size > 0; offset += PIECE_SIZE) {
        size_t size = view->size < PIECE_SIZE ? view->size : PIECE_SIZE;
        if (!os_write_at(fd, &(struct os_bytes){view->data, size}, 1, offset))
            return false;
        os_unmap((void *)view->data, size);
        *view = (struct os_file_view){view->size > size ? view->data + size : NULL, view->size - size};
    }
    return true;
}

/* Creating the partial file also keeps other processes from making the same copy. */
static bool write_copy(int folder, const char *name, struct os_file_view *view)
{
    char partial[sizeof(struct binary_copy_name) + sizeof PARTIAL_SUFFIX];
    snprintf(partial, sizeof partial, "%s" PARTIAL_SUFFIX, name);
    int fd = openat(folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return false;
    fd = os_move_descriptor_away(fd);
    bool is_written = fstatat(folder, name, &(struct stat){0}, 0) != 0 && write_view(fd, view);
    is_written = close(fd) == 0 && is_written && renameat(folder, partial, folder, name) == 0;
    if (!is_written)
        unlinkat(folder, partial, 0);
    return is_written;
}

int copies_open_folder(const char *capture_path, const struct binary_copy_name *name)
{
    int folder = open(capture_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    if (fstatat(folder, name->text, &(struct stat){0}, 0) != 0)
        return os_move_descriptor_away(folder);
    close(folder);
    return -1;
}

void copies_add(int folder, const struct binary_copy_name *name, struct os_file_view view, struct manifest *manifest,
                uint64_t ring_size)
{
    uint64_t size = view.size;
    if (reserve(manifest, ring_size, size) && !write_copy(folder, name->text, &view)) {
        manifest->copied_bytes -= size;
        manifest_refund(manifest, size, ring_size ? size : 0);
    }
    os_unmap((void *)view.data, view.size);
}
