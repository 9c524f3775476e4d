/* A cache of the places that call the enter hook, which lets the fast paths check nesting without unwinding.
 * The calling thread only; no allocation; signal-safe. */
#pragma once

#include "runtime/trace/thread.h"

/* An entry is the sum of a hash of the hook's return address and the frame's size in bytes, or one of the values
 * below, which no aligned frame has. Another site's entry gives a size that is as good as random, so one comparison
 * checks both the site and the nesting. The module of a cached site has been recorded. */
enum { SITE_BITS = 16, SITE_INLINED = 2, SITE_UNUSUAL = 4, SITE_MAX_FRAME = 1 << 30 };
struct site_table {
    _Atomic size_t mask; /* 0 until the first traced call maps the entries */
    _Atomic uint64_t *_Atomic entries;
};
extern struct site_table hook_sites OS_HIDDEN;

static inline _Atomic uint64_t *site_entry(uintptr_t hook)
{
    size_t index = hook >> 4 & LOAD_ACQUIRE(hook_sites.mask);
    return &LOAD_RELAXED(hook_sites.entries)[index];
}

static inline uint64_t site_hash(uintptr_t hook)
{
    return hook * UINT64_C(0x9e3779b97f4a7c15);
}

/* Above SITE_MAX_FRAME if the site is not cached. */
static inline uint64_t site_frame_size(uintptr_t hook)
{
    return LOAD_RELAXED(*site_entry(hook)) - site_hash(hook);
}

/* `span` has just been opened by the hook call that returns to `hook`. */
void call_sites_learn(uintptr_t hook, struct open_span *span);
/* Call when a module has been unloaded. */
void call_sites_forget(void);

/* The CFA of the frame that called the enter hook, if that is `top`'s frame or its direct callee. Otherwise 0. */
static OS_ALWAYS_INLINE uintptr_t expected_cfa(const struct open_span *top, uintptr_t hook, uintptr_t sp,
                                               uintptr_t return_address)
{
    uint64_t size = site_frame_size(hook);
    if (LIKELY(sp + size == top->sp)) {
        OS_ASSUME(top->sp);
        return top->sp;
    }
    if (size != SITE_INLINED || UNLIKELY(top->sp != sp || top->return_address != return_address))
        return 0;
    /* If this site is open already, an exception has left it. */
    for (const struct open_span *open = top; open->sp == sp; open--)
        if (UNLIKELY(open->hook == (uint32_t)hook))
            return 0;
    return top->cfa;
}

/* If a recursive call is not recorded, its exit would be taken for its caller's, so such calls are counted. The first
 * function is for an enter hook that records nothing. The second is for an exit hook that is not a tail call. */

static inline void note_unrecorded_call(struct thread *thread, uintptr_t function, uintptr_t sp)
{
    struct open_span *span = thread_innermost_call(thread);
    if (span->id != function)
        return;
    if (span == thread->top && span->sp == sp)
        span->inlined_recursions++;
    else if (span->deeper_recursions < UINT16_MAX)
        span->deeper_recursions++;
}

static inline bool ends_inlined_recursion(struct open_span *top, uintptr_t function, uintptr_t sp)
{
    bool is_recursion = UNLIKELY(top->inlined_recursions) && top->id == function && top->sp == sp;
    if (is_recursion)
        top->inlined_recursions--;
    return is_recursion;
}

/* While tracing is off, an exit matters only if it ends the innermost call from before. */
static inline bool could_be_open(const struct thread *thread, uintptr_t function)
{
    return thread_innermost_call(thread)->id == function;
}
