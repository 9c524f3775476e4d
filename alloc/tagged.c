/* The functions of spall_alloc.h by which a program tells us about its own allocators and tasks. */
#include <spall_alloc.h>

#include "alloc/live.h"
#include "alloc/sampling.h"
#include "alloc/tag.h"

void spall_record_alloc(void *block, size_t size, const char *type)
{
    if (UNLIKELY(!sampling_skips(size)))
        sampling_consider((struct allocation){block, size, tag_without_keyword(type), true, NULL}, CPU_CALLER_FRAME());
}

void spall_record_free(void *block)
{
    if (UNLIKELY(live_may_hold(block)))
        sampling_forget_custom(NULL, block, CPU_CALLER_FRAME());
}

void spall_pool_alloc(spall_pool_t *pool, void *block, size_t size, const char *type)
{
    if (UNLIKELY(!sampling_skips(size)))
        sampling_consider((struct allocation){block, size, tag_without_keyword(type), true, pool}, CPU_CALLER_FRAME());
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
