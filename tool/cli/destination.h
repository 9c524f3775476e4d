/* The file that an export goes to. It is written under a temporary name and then renamed, so it is never seen
 * half written. Only its owner can read it, and it is never written through a symbolic link. Standard output ("-"), a
 * pipe or a device is written directly. */
#pragma once

#include <stdbool.h>

#include "tool/export/output.h"

struct destination {
    struct output output;
    char *path, *temporary;
};

/* Both print an error if they fail. destination_commit also frees the destination. */
struct destination *destination_open(const char *path);
bool destination_commit(struct destination *destination);

/* Removes the unfinished file, if there is one. Signal-safe. */
void destination_discard(void);
