#include "runtime/output/binary_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include "format/directory/copies.h"
#include "os/assert.h"
#include "os/lock.h"
#include "os/mapped_file.h"
#include "os/memory.h"
#include "runtime/output/capture.h"
#include "runtime/output/image.h"

enum {
    /* The program waits for a copy, so a larger file is copied only once it is gone. */
    MAX_PRECAUTION_SIZE = 64 << 20,
    /* A file's times come from a clock that can be this far behind. */
    FILE_CLOCK_LAG_NS = 10000000,
};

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
    struct binary_copy_name name = binary_copy_name(note, module->path);
    int folder = copies_open_folder(capture.path, &name);
    if (folder < 0)
        return;
    struct os_file_view view = {0};
    if (view_file(module, &view))
        copies_add(folder, &name, view, capture.manifest, image.ring_size);
    else
        os_unmap((void *)view.data, view.size);
    close(folder);
}

int binary_copy_open(const struct module *module, const struct module_note *note)
{
    int folder = open(capture.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    int fd = openat(folder, binary_copy_name(note, module->path).text, O_RDONLY | O_CLOEXEC);
    close(folder);
    return fd < 0 ? fd : os_move_descriptor_away(fd);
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
    if (!module->file.is_gone && !os_is_own_address(module->object.start) &&
        !os_path_is(module->path, &module->file.id))
        copy(module, note);
}
