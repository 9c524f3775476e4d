/* A static heap for what the loader allocates on our behalf at start-up, when the program's allocator may not have been
 * found yet. Blocks are zeroed and never reused.
 * Any thread; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* NULL when it is full. The block is flagged in the live filter, so that free takes its slow path and recognises it. */
void *early_heap_allocate(size_t size);
bool early_heap_owns(const void *block);
size_t early_heap_size_of(const void *block);
