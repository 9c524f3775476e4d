/* jemalloc's own pointers to blocks, which do not make them reachable. */
#pragma once

#include "tool/leaks/process_copy.h"

/* Erases its tables of extents, which point to every large block and to the first block of each slab. */
void jemalloc_erase_tables(const struct process_copy *copy);

/* Erases the cache of the thread whose thread-local storage is near `thread_pointer`. A cache goes on pointing to the
 * blocks that it has handed out. The words in `blocks`, a sorted array, are left alone. */
void jemalloc_erase_cache(const struct process_copy *copy, uint64_t thread_pointer, const GArray *blocks);
