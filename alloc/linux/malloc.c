/* The C allocation functions. Each passes its call to the program's own allocator. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/large_blocks.h"
#include "alloc/linux/clearing.h"
#include "alloc/linux/early_heap.h"
#include "alloc/linux/extensions.h"
#include "alloc/linux/interpose.h"
#include "alloc/numbered_stacks.h"
#include "os/critical.h"
#include "os/loader.h"
#include "runtime/hooks/dlclose.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/output/image.h"

/* A sanitizer starts before libc does, and its first dlsym allocates while many of libc's functions cannot be
 * called. */
static bool is_too_early(void)
{
    bool is_early = !environ && !LOAD_ACQUIRE(next_is_found);
    if (is_early)
        image_count_loss(LOSS_BEFORE_START);
    return is_early;
}

static bool is_for_start_up(void)
{
    return os_in_critical_section() ? phase_now() == PHASE_INITIALISING || !next_ensure_found() : is_too_early();
}

static OS_ALWAYS_INLINE void *allocate_slow(size_t size, struct cpu_frame from)
{
    static _Atomic bool has_started;
    if (UNLIKELY(!LOAD_ACQUIRE(has_started) || os_in_critical_section())) {
        void *early = is_for_start_up() ? early_heap_allocate(size) : NULL;
        if (early || !next_ensure_found())
            return early;
        image_note_condition(CONDITION_MALLOC_REACHED);
        extensions_hook(); /* other libraries start before our constructors run */
        STORE_RELEASE(has_started, LOAD_RELAXED(extensions_are_hooked));
    }
    bool was_running = interpose_enter();
    void *block = next_allocator.malloc(size);
    interpose_leave(was_running);
    clear_new_block(block, size);
    return sampling_consider((struct allocation){block, size, NULL, false, NULL}, from);
}

static OS_NOINLINE void *malloc_slow(size_t size)
{
    return allocate_slow(size, CPU_CALLER_FRAME());
}

OS_EXPORT void *malloc(size_t size)
{
    return LIKELY(sampling_skips(size)) ? next_allocator.malloc(size) : malloc_slow(size);
}

static OS_NOINLINE void free_large(void *block, size_t size, struct cpu_frame from)
{
    bool reads_again = gauges_before_release(size);
    sampling_forget(block, &from);
    next_allocator.free(block);
    if (reads_again)
        gauges_read(NULL);
}

static OS_NOINLINE void free_slow(void *block)
{
    if (!block)
        return;
    /* Reading the clock and taking a lock stop the processor from loading these speculatively. */
    __builtin_prefetch((char *)block - sizeof(size_t));
    if (live_filter_test(live_filter, (uintptr_t)block)) {
        if (early_heap_owns(block))
            return;
        live_prefetch((uintptr_t)block);
    } else if (numbered_stacks_free(block, next_gauges_if_safe())) {
        next_allocator.free(block);
        return;
    }
    size_t large_size = large_blocks_take(block);
    if (UNLIKELY(large_size)) {
        free_large(block, large_size, CPU_CALLER_FRAME());
        return;
    }
    sampling_forget(block, &CPU_CALLER_FRAME());
    next_allocator.free(block);
}

OS_EXPORT void free(void *block)
{
    if (LIKELY(!live_may_hold(block)))
        next_allocator.free(block);
    else
        free_slow(block);
}

OS_EXPORT void *calloc(size_t count, size_t element_size)
{
    size_t size = count * element_size; /* if this overflows the call fails, and nothing is sampled */
    if (UNLIKELY(os_in_critical_section() || !LOAD_RELAXED(next_is_found))) {
        bool is_early = is_for_start_up() && !__builtin_mul_overflow(count, element_size, &size);
        void *early = is_early ? early_heap_allocate(size) : NULL;
        if (early)
            return early;
        if (next_ensure_found())
            extensions_hook();
    } else if (UNLIKELY(os_is_loader_address((uintptr_t)__builtin_return_address(0)))) {
        /* The loader calls calloc before it maps a library. Checking here catches unloads that bypass our dlclose,
         * before a new library can take the addresses of the old one. */
        dlclose_notice_unloads();
    }
    RETURN_NEW_BLOCK(size, next_allocator.calloc(count, element_size));
}

static OS_NOINLINE void *realloc_slow(void *old, size_t size, bool is_skipped)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    if (early_heap_owns(old) || (!old && is_for_start_up())) {
        void *moved = allocate_slow(size, from);
        if (moved && old)
            memcpy(moved, old, size < early_heap_size_of(old) ? size : early_heap_size_of(old));
        return moved;
    }
    if (!next_ensure_found())
        return NULL;
    size_t large_size = large_blocks_take(old);
    bool reads_again = UNLIKELY(large_size > size) && gauges_before_release(large_size - size);
    struct held_sample held = sampling_hold(old, from);
    bool was_running = interpose_enter();
    void *block = next_allocator.realloc(old, size);
    interpose_leave(was_running);
    sampling_release(held, old, block || size == 0, from);
    if (!is_skipped)
        sampling_consider((struct allocation){block, size, NULL, false, NULL}, from);
    if (reads_again)
        gauges_read(NULL);
    return block;
}

OS_EXPORT void *realloc(void *old, size_t size)
{
    bool is_skipped = sampling_skips(size);
    if (UNLIKELY(!is_skipped || live_may_hold(old)))
        return realloc_slow(old, size, is_skipped);
    return next_allocator.plain_realloc(old, size);
}

OS_EXPORT void *reallocarray(void *old, size_t count, size_t element_size)
{
    size_t size;
    if (!__builtin_mul_overflow(count, element_size, &size))
        return realloc(old, size); /* the program's, if it has one of its own */
    errno = ENOMEM;
    return NULL;
}

OS_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    RETURN_NEW_BLOCK(size, next_allocator.aligned_alloc(alignment, size));
}

OS_EXPORT void *memalign(size_t alignment, size_t size)
{
    RETURN_NEW_BLOCK(size, next_allocator.memalign(alignment, size));
}

OS_EXPORT void *valloc(size_t size)
{
    RETURN_NEW_BLOCK(size, next_allocator.valloc(size));
}

OS_EXPORT void *pvalloc(size_t size)
{
    RETURN_NEW_BLOCK(size, next_allocator.pvalloc(size));
}

OS_EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    bool is_skipped = sampling_skips(size);
    if (!is_skipped && !next_ensure_found())
        return ENOMEM;
    bool was_running = interpose_enter();
    int error = next_allocator.posix_memalign(result, alignment, size);
    interpose_leave(was_running);
    if (UNLIKELY(!is_skipped))
        sampling_consider((struct allocation){error ? NULL : *result, size, NULL, false, NULL}, CPU_CALLER_FRAME());
    return error;
}
