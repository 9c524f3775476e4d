/* The program that `run` is asked to start, and the libraries to preload into it. */
#pragma once

#include <stdbool.h>

#include "format/layout.h"
#include "os/error.h"

/* The file that exec would choose, or NULL with the cause in errno. */
char *program_find(const char *name);

/* Why the library cannot be preloaded into the program, or OBSTACLE_NONE. */
enum obstacle program_obstacle(const char *path);

/* The absolute path of our library, which the caller frees, or NULL. */
char *program_find_library(struct error *error);

/* Puts our library, and the allocator if that is not NULL, into this process's LD_PRELOAD. */
bool program_set_preloads(const char *allocator, struct error *error);
