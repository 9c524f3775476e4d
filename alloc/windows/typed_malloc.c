#include <spall_alloc.h>

#include "alloc/next.h"
#include "alloc/sampling.h"
#include "alloc/tag.h"

void *spall_malloc_typed_with(void *(*allocate)(size_t), size_t count, size_t element_size, const char *type)
{
    size_t size;
    /* Only the caller's C library can set the caller's errno. */
    if (__builtin_mul_overflow(count, element_size, &size))
        size = SIZE_MAX;
    next_is_running = true;
    void *block = allocate(size);
    next_is_running = false;
    if (LIKELY(sampling_skips(size)))
        return block;
    return sampling_consider((struct allocation){block, size, tag_without_keyword(type), false, NULL},
                             CPU_CALLER_FRAME());
}
