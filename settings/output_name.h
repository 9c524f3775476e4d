/* Turns an output name or pattern into the path of a timeline. Any thread; no allocation. */
#pragma once

#include <stdint.h>

#include "os/error.h"

/* Expands %n, %p, %h, %q{VAR} and %%, and makes the name end in .spall. An empty pattern means %n-%p, and an existing
 * directory means %n-%p inside it. Refuses a descriptor, a device or a pipe. */
bool output_name_expand(const char *pattern, const char *program, uint32_t pid, char path[OS_PATH_SIZE],
                        struct error *error);

/* The same for a name that is no pattern, and that needs no extension. */
bool output_name_resolve(const char *name, const char *program, uint32_t pid, char path[OS_PATH_SIZE],
                         struct error *error);

/* The descriptor that a name such as -, /dev/stdout or /dev/fd/3 stands for, or -1. */
int output_name_descriptor(const char *name);

/* Whether the name leads to a character device or a pipe. */
bool output_name_is_stream(const char *name);
