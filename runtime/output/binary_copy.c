#include "runtime/output/binary_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include "format/file_names.h"
#include "os/assert.h"
#include "os/lock.h"
#include "os/mapped_file.h"
#include "os/memory.h"
#include "runtime/output/capture.h"
#include "runtime/output/image.h"

enum {
    /* The program waits for a copy, so a larger file is copied only once it is gone. */
    MAX_PRECAUTION_SIZE = 64 << 20,
    PIECE_SIZE = 1 << 20,
    /* A file's times come from a clock that can be this far behind. */
    FILE_CLOCK_LAG_NS = 10000000,
};

static uint64_t ring_part(uint64_t size)
{
    return image.ring_size ? size : 0;
}

static bool reserve(uint64_t size)
{
    struct manifest *manifest = capture.manifest;
    uint64_t limit = image.ring_size && image.ring_size < manifest->max_size ? image.ring_size : manifest->max_size;
    /* A copy must not be what stops the recording. */
    if (size > limit / 4 || manifest_is_past(manifest, manifest->max_size - 2 * size))
        return false;
    if (atomic_fetch_add(&manifest->copied_bytes, size) + size > limit / 4) {
        manifest->copied_bytes -= size;
        return false;
    }
    capture_charge(size, ring_part(size));
    return true;
}

static void refund(uint64_t size)
{
    capture.manifest->copied_bytes -= size;
    manifest_refund(capture.manifest, size, ring_part(size));
}

/* Unmaps each piece once it is written, so that the program's RSS does not grow by the file's size. */
static bool write_view(int fd, struct os_file_view *view)
{
    for (uint64_t offset = 0; view->size > 0; offset += PIECE_SIZE) {
        size_t size = view->size < PIECE_SIZE ? view->size : PIECE_SIZE;
        if (!os_write_at(fd, &(struct iovec){(void *)view->data, size}, 1, offset))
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

/* Linkers put the build id just after the program headers. */
static bool starts_with_build_id(const struct os_file_view *view, const struct module *module)
{
    for (size_t at = 0; at + module->build_id_size <= view->size && at < HEADER_PAGE_SIZE; at += sizeof(uint32_t))
        if (memcmp(view->data + at, module->build_id, module->build_id_size) == 0)
            return true;
    return false;
}

static bool view_file(const struct module *module, struct os_file_view *view)
{
    /* Another build may have taken the path before the module was noticed. */
    if (!module->file.is_gone && os_view_path(module->path, &module->file.id, view)) {
        if (starts_with_build_id(view, module))
            return true;
        os_unmap((void *)view->data, view->size);
        *view = (struct os_file_view){0};
    }
    return modules_is_loaded(module) && os_view_object_file(&module->object, view) && modules_is_loaded(module);
}

static void copy(const struct module *module, const struct module_note *note)
{
    OS_ASSERT(os_holds_lock(LOCK_NOTES));
    /* The vDSO has no file. */
    if (!strchr(module->path, '/') || os_is_own_address(module->object.start))
        return;
    int folder = open(capture.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    folder = os_move_descriptor_away(folder);
    struct binary_copy_name name = binary_copy_name(note, module->path);
    struct os_file_view view = {0};
    if (fstatat(folder, name.text, &(struct stat){0}, 0) != 0 && view_file(module, &view) && reserve(view.size)) {
        uint64_t size = view.size;
        if (!write_copy(folder, name.text, &view))
            refund(size);
    }
    os_unmap((void *)view.data, view.size);
    close(folder);
}

void binary_copy_if_at_risk(const struct module *module, const struct module_note *note)
{
    const struct module_file *file = &module->file;
    /* Programs unpack or compile plugins into temporary files. An executable that was built just before the recording
     * is common, and is not copied. */
    bool is_new = file->changed_ns + (module->is_program ? 0 : FILE_CLOCK_LAG_NS) > capture.manifest->start_wall_ns;
    bool is_in_container = file->path_namespace != capture.manifest->path_namespace;
    if (file->is_gone || ((is_new || is_in_container) && file->size <= MAX_PRECAUTION_SIZE))
        copy(module, note);
}

void binary_copy_if_gone(const struct module *module, const struct module_note *note)
{
    struct stat status;
    if (!module->file.is_gone && !os_is_own_address(module->object.start) &&
        (stat(module->path, &status) != 0 || status.st_dev != module->file.id.device ||
         status.st_ino != module->file.id.inode))
        copy(module, note);
}
