/* Turns an output pattern into the path of a timeline. Any thread; no allocation. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "os/error.h"

/* Expands %n, %p, %h, %q{VAR} and %%, and makes the name end in .spall. An empty pattern means %n-%p. */
bool output_name_expand(const char *pattern, const char *program, uint32_t pid, char path[PATH_MAX],
                        struct error *error);
