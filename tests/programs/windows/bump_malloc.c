/* An allocator that takes the place of the C library's in the executable. */
#include <stddef.h>

static _Alignas(16) char heap[1 << 16];
static size_t used;

void *malloc(size_t size)
{
    void *block = heap + used;
    used += (size + 15) / 16 * 16;
    return used <= sizeof heap ? block : NULL;
}

void free(void *block)
{
    (void)block;
}
