/* A file that gets its name only when it is complete, and replaces any file of that name atomically. Until then it has
 * no name at all, so a killed process leaves nothing. Where the file system cannot do that, it is written as
 * NAME.XXXXXX, which is removed on any signal that can be caught. Only its owner can read it. One at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns a descriptor to write to, or -1 and errno. `path` is relative to the descriptor `folder`, or AT_FDCWD. */
int new_file_open(int folder, const char *path);

/* Adds zeros to the file that new_file_open(AT_FDCWD, path) will return, since most of the cost of a write is getting
 * new pages for the cache. Its writer must truncate it. Returns false, and adds nothing, once it has `size` bytes, if
 * the file would need a name, or if the disk has little room to spare. */
bool new_file_grow_early(const char *path, uint64_t size);

/* Gives the file its name if `error`, the errno of a failed write, is 0. Closes it. On failure errno has the cause. */
bool new_file_close(int fd, int error);
/* The same, but it fails with EEXIST rather than replace a file. */
bool new_file_close_if_absent(int fd, int error);

/* Removes the unfinished file, if it has a name. Signal-safe. */
void new_file_discard(void);
