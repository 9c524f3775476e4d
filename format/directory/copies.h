/* Adds copies of binaries to a capture. Together they take at most a quarter of the size limit, or of the ring. For the
 * library and the command. Any thread, inside a critical section; no allocation. */
#pragma once

#include "format/file_names.h"
#include "os/mapped_file.h"

/* Opens the capture's folder. Returns -1 if that fails, or if it has the copy already. */
int copies_open_folder(const char *capture_path, const struct binary_copy_name *name);

/* Writes the copy if there is room, and unmaps the view. `ring_size` is 0 if there is no ring. */
void copies_add(int folder, const struct binary_copy_name *name, struct os_file_view view, struct manifest *manifest,
                uint64_t ring_size);
