/* An allocator with a free list for each size. Only large pieces go back to the system.
 * The caller serialises; memory from mmap only; signal-safe. */
#pragma once

#include "os/memory.h"

enum { SLAB_STEP = 64, SLAB_CLASSES = 256 };

/* Zero is an empty slab. */
struct slab {
    struct os_arena arena;
    void *spare[SLAB_CLASSES];
};

/* Not zeroed. NULL if there is no memory. */
void *slab_take(struct slab *slab, size_t size);
/* `piece` may be NULL. */
void slab_give(struct slab *slab, void *piece, size_t size);
