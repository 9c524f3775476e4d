/* The file behind a loaded object, which its path may no longer lead to.
 * Any thread, inside a critical section; no allocation. */
#pragma once

#include "os/file.h"
#include "os/loader.h"

/* Equal in two processes if paths mean the same in both: they have the same root folder and the same mounts. */
uint32_t os_path_namespace(void);

struct os_file_view {
    const char *data; /* for os_unmap */
    size_t size;
};

/* Maps all of an open file. */
bool os_view_descriptor(int fd, struct os_file_view *view);
/* Maps the file at `path`, if it is still the one with this id. */
bool os_view_path(const char *path, const struct os_file_id *id, struct os_file_view *view);

/* Maps all of the file that an object was loaded from, even a deleted one. The size is rounded up to a page. The object
 * must be checked afterwards, in case another thread has unloaded it. */
bool os_view_object_file(const struct os_object *object, struct os_file_view *view);
