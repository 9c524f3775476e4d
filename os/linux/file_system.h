/* What a file system's statfs says about mapping its files. Any thread; no allocation; signal-safe. */
#pragma once

#include <stdbool.h>
#include <sys/statfs.h>

bool file_system_is_remote(const struct statfs *system);
/* Whether writing to a part of a file that already has disk space can need more. */
bool file_system_copies_on_write(const struct statfs *system);
