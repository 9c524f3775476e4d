#include "alloc/linux/early_heap.h"

#include <stdint.h>

#include "alloc/live.h"
#include "os/own_memory.h"

enum { CAPACITY = 16 << 10 };

struct header {
    _Alignas(max_align_t) size_t size;
};

static struct header heap[CAPACITY / sizeof(struct header)];
static _Atomic size_t used;

void *early_heap_allocate(size_t size)
{
    if (size >= CAPACITY)
        return NULL;
    size_t units = 2 + size / sizeof *heap;
    size_t start = atomic_fetch_add(&used, units);
    if (start + units > COUNT_OF(heap))
        return NULL;
    own_memory_lend(heap, sizeof heap);
    heap[start].size = size;
    live_flag(&heap[start + 1]);
    return &heap[start + 1];
}

bool early_heap_owns(const void *block)
{
    return (uintptr_t)block - (uintptr_t)heap < sizeof heap;
}

size_t early_heap_size_of(const void *block)
{
    return ((const struct header *)block - 1)->size;
}
