/* The functions of spall_alloc.h by which a program tells us about its allocations. */
#include <spall_alloc.h>

#include <errno.h>

#include "alloc/linux/interpose.h"

static const char *without_keyword(const char *type)
{
    static const char *const keywords[] = {"struct ", "union ", "enum ", "class "};
    /* No string function: the program may have replaced it with a traced one, and we do not hold the guard yet. */
    for (size_t i = 0; type && i < COUNT_OF(keywords); i++) {
        size_t same = 0;
        while (keywords[i][same] && keywords[i][same] == type[same])
            same++;
        if (!keywords[i][same])
            return type + same;
    }
    return type;
}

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
    return sampling_consider((struct allocation){block, size, without_keyword(type), false, NULL}, CPU_CALLER_FRAME());
}

void spall_record_alloc(void *block, size_t size, const char *type)
{
    if (UNLIKELY(!sampling_skips(size)))
        sampling_consider((struct allocation){block, size, without_keyword(type), true, NULL}, CPU_CALLER_FRAME());
}

void spall_record_free(void *block)
{
    if (UNLIKELY(live_may_hold(block)))
        sampling_forget_custom(NULL, block, CPU_CALLER_FRAME());
}

void spall_pool_alloc(spall_pool_t *pool, void *block, size_t size, const char *type)
{
    if (UNLIKELY(!sampling_skips(size)))
        sampling_consider((struct allocation){block, size, without_keyword(type), true, pool}, CPU_CALLER_FRAME());
}

void spall_pool_free(spall_pool_t *pool, void *block)
{
    if (UNLIKELY(live_may_hold(block)))
        sampling_forget_custom(pool, block, CPU_CALLER_FRAME());
}

void spall_pool_release(spall_pool_t *pool)
{
    if (pool && __atomic_load_n(&pool->samples, __ATOMIC_RELAXED))
        sampling_forget_pool(pool, CPU_CALLER_FRAME());
}

void spall_set_task(void *task)
{
    sampling_set_task(task);
}
