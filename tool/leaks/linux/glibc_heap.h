/* Walks the heaps of glibc's malloc in a copy of a process. That finds the blocks that were not sampled, and the free
 * memory, whose stale pointers would hide leaks. A heap that is not consistent from end to end is left as it is. */
#pragma once

#include "tool/leaks/process_copy.h"

/* Adds the unrecorded blocks to the sorted array `*blocks`, and erases all else in the heaps. A recorded block that the
 * allocator has as free is removed. True if every heap could be walked. */
bool glibc_heap_walk(const struct process_copy *copy, GArray **blocks);
