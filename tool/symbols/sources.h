/* The source files that a binary was built from. */
#pragma once

#include <stdbool.h>

#include "os/file.h"

/* Whether the debug information of the binary at `path` lists this file, under any of its names. */
bool sources_include(const char *path, const struct os_file_id *file);
