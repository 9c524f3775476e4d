/* The file that an export goes to. It appears whole or not at all, only its owner can read it, and it is never
 * written through a symbolic link. "-", a pipe or a device is written as it comes. */
#pragma once

#include <stdbool.h>

#include "tool/export/output.h"

struct destination {
    struct output output;
    char *path, *temporary;
};

/* Both say why, if they fail. */
struct destination *destination_open(const char *path);
bool destination_commit(struct destination *destination);

/* Removes the unfinished file, if there is one. Signal-safe. */
void destination_discard(void);
