/* jemalloc's own entry points. A program may find these by a weak reference and call them although it does not run
 * on jemalloc, so each then falls back on the standard functions. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "alloc/linux/interpose.h"
#include "os/critical.h"
#include "os/loader.h"

/* The parts of the flags that the fallbacks obey. */
enum { LOG_ALIGNMENT_MASK = 0x3f, MALLOCX_ZERO = 0x40 };

OS_EXPORT void *mallocx(size_t size, int flags);
OS_EXPORT void *rallocx(void *old, size_t size, int flags);
OS_EXPORT size_t xallocx(void *block, size_t size, size_t extra, int flags);
OS_EXPORT void dallocx(void *block, int flags);
OS_EXPORT void sdallocx(void *block, size_t size, int flags);

static struct {
    void *(*mallocx)(size_t, int);
    void *(*rallocx)(void *, size_t, int);
    size_t (*xallocx)(void *, size_t, size_t, int);
    void (*dallocx)(void *, int);
    void (*sdallocx)(void *, size_t, int);
    size_t (*malloc_usable_size)(void *);
} next;
static _Atomic bool is_found;

static void *plain_mallocx(size_t size, int flags)
{
    size_t alignment = (size_t)1 << (flags & LOG_ALIGNMENT_MASK);
    void *block = alignment > _Alignof(max_align_t) ? memalign(alignment, size) : malloc(size);
    return block && (flags & MALLOCX_ZERO) ? memset(block, 0, next.malloc_usable_size(block)) : block;
}

static void *plain_rallocx(void *old, size_t size, int flags)
{
    size_t old_size = next.malloc_usable_size(old);
    void *block = plain_mallocx(size, flags);
    if (block) {
        memcpy(block, old, size < old_size ? size : old_size);
        free(old);
    }
    return block;
}

__attribute__((constructor)) static void find_next(void)
{
    if (LIKELY(LOAD_ACQUIRE(is_found)))
        return;
    os_critical_enter();
#define FIND(name) *(void **)&next.name = next_symbol(#name)
    FIND(malloc_usable_size);
    if ((FIND(mallocx))) {
        FIND(rallocx);
        FIND(xallocx);
        FIND(dallocx);
        FIND(sdallocx);
    }
    os_critical_leave();
    STORE_RELEASE(is_found, true);
}

void *mallocx(size_t size, int flags)
{
    find_next();
    if (UNLIKELY(!next.mallocx))
        return plain_mallocx(size, flags);
    RETURN_NEW_BLOCK(size, next.mallocx(size, flags));
}

void *rallocx(void *old, size_t size, int flags)
{
    find_next();
    if (UNLIKELY(!next.rallocx))
        return plain_rallocx(old, size, flags);
    struct cpu_frame from = CPU_CALLER_FRAME();
    struct held_sample held = sampling_hold(old, from);
    void *block = next.rallocx(old, size, flags);
    sampling_release(held, old, block != NULL, from);
    return sampling_skips(size) ? block : sampling_consider((struct allocation){block, size, NULL, false, NULL}, from);
}

/* A resize in place that succeeds counts as realloc does. */
size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
    find_next();
    if (UNLIKELY(!next.xallocx))
        return next.malloc_usable_size(block);
    size_t usable = next.xallocx(block, size, extra, flags);
    if (interpose_resized_in_place(usable, &size, extra)) {
        FORGET_BLOCK(block);
        if (!sampling_skips(size))
            sampling_consider((struct allocation){block, size, NULL, false, NULL}, CPU_CALLER_FRAME());
    }
    return usable;
}

void dallocx(void *block, int flags)
{
    find_next();
    FORGET_BLOCK(block);
    if (LIKELY(next.dallocx))
        next.dallocx(block, flags);
    else
        free(block);
}

void sdallocx(void *block, size_t size, int flags)
{
    find_next();
    FORGET_BLOCK(block);
    if (LIKELY(next.sdallocx))
        next.sdallocx(block, size, flags);
    else
        free(block);
}
