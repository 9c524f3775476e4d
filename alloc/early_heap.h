/* Serves what the loader allocates for us at start-up, when the program's allocator may not have been found, and
 * keeps it out of the program's heap. Blocks are zeroed and never reused. Any thread; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* NULL when it is full. live_may_hold is true of the block, so free takes its slow path and can look for it. */
void *early_heap_allocate(size_t size);
bool early_heap_owns(const void *block);
size_t early_heap_size_of(const void *block);
bool early_heap_is_unused(void);
