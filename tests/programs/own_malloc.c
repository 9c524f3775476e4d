/* An allocator whose other entry points are built on its malloc, as small ones' often are. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define UNTRACED __attribute__((no_instrument_function))

static _Alignas(4096) char heap[64 << 20];
static _Atomic size_t used;

UNTRACED void *malloc(size_t size)
{
    size_t start = (used += (size + 31) / 16 * 16) - (size + 31) / 16 * 16;
    if (used > sizeof heap)
        return NULL;
    memcpy(heap + start, &size, sizeof size);
    return heap + start + 16;
}

UNTRACED void free(void *block)
{
    (void)block;
}

UNTRACED void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

UNTRACED void *realloc(void *old, size_t size)
{
    size_t old_size = 0;
    void *block = malloc(size);
    if (old)
        memcpy(&old_size, (char *)old - 16, sizeof old_size);
    if (block && old)
        memcpy(block, old, size < old_size ? size : old_size);
    free(old);
    return block;
}
