/* Finds the process behind an image, so that its RSS can be read from outside. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "format/layout.h"

/* Returns a descriptor for os_resident_bytes, or -1. It stays bound to that process even if its pid is reused.
 * `namespaces` starts as NULL. It keeps a list of the processes in other PID namespaces from one call to the next, and
 * the caller frees it with g_array_unref. */
int outside_process_open(int image_fd, const struct image_header *header, GArray **namespaces);

/* The same, but returns the pid under which /proc shows it, or 0. */
uint32_t outside_process_find(int image_fd, const struct image_header *header, GArray **namespaces);
