/* What the allocator entry points share. Any thread; errno is the allocator's. */
#pragma once

#include "alloc/linux/next.h"
#include "alloc/live.h"
#include "alloc/sampling.h"

/* The body of an entry point that returns a new block of `size` bytes by `call`, a call into the allocator. */
#define RETURN_NEW_BLOCK(size, call)                                                                                   \
    bool is_skipped = sampling_skips(size);                                                                            \
    if (!is_skipped && !next_ensure_found())                                                                           \
        return NULL;                                                                                                   \
    bool was_running = interpose_enter();                                                                              \
    void *block = (call);                                                                                              \
    interpose_leave(was_running);                                                                                      \
    return LIKELY(is_skipped)                                                                                          \
               ? block                                                                                                 \
               : sampling_consider((struct allocation){block, size, NULL, false, NULL}, CPU_CALLER_FRAME())

static inline bool interpose_enter(void)
{
    bool was_running = next_is_running;
    next_is_running = true;
    return was_running;
}

static inline void interpose_leave(bool was_running)
{
    next_is_running = was_running;
}

/* Whether an xallocx that returned `usable` succeeded. If so, `size` grows by as much of `extra` as was granted. */
static inline bool interpose_resized_in_place(size_t usable, size_t *size, size_t extra)
{
    if (usable < *size)
        return false;
    *size = usable - *size < extra ? usable : *size + extra;
    return true;
}

/* Call before any free. */
#define FORGET_BLOCK(block)                                                                                            \
    do {                                                                                                               \
        if (UNLIKELY(live_may_hold(block)))                                                                            \
            sampling_forget(block, &CPU_CALLER_FRAME());                                                               \
    } while (0)
