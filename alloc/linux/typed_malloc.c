#include <spall_alloc.h>

#include <errno.h>

#include "alloc/linux/interpose.h"
#include "alloc/tag.h"

void *spall_malloc_typed(size_t count, size_t element_size, const char *type)
{
    size_t size;
    if (__builtin_mul_overflow(count, element_size, &size) || !next_ensure_found()) {
        errno = ENOMEM;
        return NULL;
    }
    /* The block will go to the program's free, so it must come from the program's malloc, ours or not. */
    bool is_skipped = sampling_skips(size);
    bool was_running = interpose_enter();
    void *block = next_follows_us() ? next_allocator.malloc(size) : malloc(size);
    interpose_leave(was_running);
    if (LIKELY(is_skipped))
        return block;
    return sampling_consider((struct allocation){block, size, tag_without_keyword(type), false, NULL},
                             CPU_CALLER_FRAME());
}
