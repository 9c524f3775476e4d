/* The memory of blocks that have been freed, for an allocator whose heaps cannot be walked. It tells which pointers are
 * stale, but only if every allocation was recorded: otherwise an unsampled block may be there now. */
#pragma once

#include "tool/leaks/process_copy.h"

struct freed_memory {
    struct pair_map bitmaps; /* by address; a bit for each word */
};

void freed_memory_add(struct freed_memory *freed, uint64_t address, uint64_t size);
void freed_memory_clear(struct freed_memory *freed);

/* Erases what is not in use again. `blocks` is sorted, and gets the slack that an allocator may have added. */
void freed_memory_erase(struct freed_memory *freed, const struct process_copy *copy, GArray *blocks);
