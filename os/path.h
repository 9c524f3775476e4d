/* Paths, which the library keeps in UTF-8 with forward slashes. Any thread, inside a critical section; no allocation.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "os/system.h"

/* Puts a path that a user wrote into that form, in place. */
void os_path_tidy(char *path);

/* The absolute form of the first `length` bytes of `path`, with a closing slash. Failures leave their cause in errno.
 */
bool os_path_of_folder(const char *path, size_t length, char folder[OS_PATH_SIZE]);

/* Changes an absolute path into the one by which the spall-alloc command finds the same file. */
void os_path_for_command(char path[OS_PATH_SIZE]);
