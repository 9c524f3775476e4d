/* Where an export goes. A file appears only when it is complete (see new_file.h), and is never written through a
 * symbolic link. Standard output ("-"), another open descriptor, a pipe or a device is written directly. */
#pragma once

#include <stdbool.h>

#include "tool/export/output.h"

struct destination {
    struct output output;
    char *path;
};

/* Whether writing to `path` would create or replace a file. */
bool destination_is_file(const char *path);

/* Both print an error if they fail. destination_commit also frees the destination. */
struct destination *destination_open(const char *path);
bool destination_commit(struct destination *destination);
