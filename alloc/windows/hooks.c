#include "alloc/windows/hooks.h"

#include <string.h>

#include "alloc/large_blocks.h"
#include "alloc/live.h"
#include "alloc/next.h"
#include "alloc/numbered_stacks.h"
#include "alloc/sampling.h"
#include "os/loader.h"

enum function_flag {
    FREES = 1,
    OF_HEAP = 2,
    /* Its block is not the heap's. The heap's own may have been recorded, if it came from a call that we missed. */
    ALIGNED = 4,
};

/* The name, the flags, and the positions from 1 of the old block, the count and the size; or 0. */
#define EACH_FUNCTION(X)                                                                                               \
    X(malloc, 0, 0, 0, 1)                                                                                              \
    X(calloc, 0, 0, 1, 2)                                                                                              \
    X(realloc, 0, 1, 0, 2)                                                                                             \
    X(_recalloc, 0, 1, 2, 3)                                                                                           \
    X(_expand, 0, 1, 0, 2)                                                                                             \
    X(free, FREES, 1, 0, 0)                                                                                            \
    X(_aligned_malloc, 0, 0, 0, 1)                                                                                     \
    X(_aligned_offset_malloc, 0, 0, 0, 1)                                                                              \
    X(_aligned_realloc, 0, 1, 0, 2)                                                                                    \
    X(_aligned_offset_realloc, 0, 1, 0, 2)                                                                             \
    X(_aligned_recalloc, 0, 1, 2, 3)                                                                                   \
    X(_aligned_offset_recalloc, 0, 1, 2, 3)                                                                            \
    X(_aligned_free, FREES | ALIGNED, 1, 0, 0)                                                                         \
    X(HeapAlloc, OF_HEAP, 0, 0, 3)                                                                                     \
    X(HeapReAlloc, OF_HEAP, 3, 0, 4)                                                                                   \
    X(HeapFree, OF_HEAP | FREES, 3, 0, 0)

/* A process may have several C libraries, and a block must go back to its own. So each has its own hooks. */
enum { MAX_LIBRARIES = 4 };

/* All arguments are words, so one prototype serves every function and spare arguments do no harm. */
typedef void *any_function(void *, void *, void *, void *, void *);

struct call {
    any_function *target;
    void *arguments[5];
    unsigned flags;
};

static OS_ALWAYS_INLINE void *pass_on(struct call call)
{
    return call.target(call.arguments[0], call.arguments[1], call.arguments[2], call.arguments[3], call.arguments[4]);
}

/* Keeps the heap's hooks from counting the block again. The flag is cleared and not restored, in case an exception has
 * left it set. */
static OS_ALWAYS_INLINE void *pass_on_as_running(struct call call)
{
    if (call.flags & (OF_HEAP | ALIGNED))
        return pass_on(call);
    next_is_running = true;
    void *result = pass_on(call);
    next_is_running = false;
    return result;
}

static OS_NOINLINE void *free_slow(const struct call *call, void *block, const struct cpu_frame *from)
{
    bool reads_again = false;
    if (live_filter_test(live_filter, (uintptr_t)block) || !numbered_stacks_free(block, NULL)) {
        reads_again = gauges_before_release(large_blocks_take(block));
        sampling_forget(block, from);
    }
    void *result = pass_on_as_running(*call);
    if (reads_again)
        gauges_read(NULL);
    return result;
}

static OS_NOINLINE void *resize_slow(const struct call *call, void *old, size_t size, const struct cpu_frame *from)
{
    size_t large_size = large_blocks_take(old);
    bool reads_again = large_size > size && gauges_before_release(large_size - size);
    struct held_sample held = sampling_hold(old, *from);
    void *block = pass_on_as_running(*call);
    sampling_release(held, old, block || (size == 0 && !(call->flags & OF_HEAP)), *from);
    if (!sampling_skips(size))
        sampling_consider((struct allocation){block, size, NULL, false, NULL}, *from);
    if (reads_again)
        gauges_read(NULL);
    return block;
}

static OS_ALWAYS_INLINE void *argument(const struct call *call, int position)
{
    return position > 0 ? call->arguments[position - 1] : NULL;
}

static OS_ALWAYS_INLINE void *handle(struct call call, int old_at, int count_at, int size_at, struct cpu_frame from)
{
    /* A call of our own is from a tagged allocation, which records itself. */
    if (call.flags & OF_HEAP ? next_is_running : os_is_own_address(from.pc))
        return pass_on(call);
    void *old = argument(&call, old_at);
    bool may_be_live = old && UNLIKELY(live_may_hold(old));
    if (call.flags & FREES)
        return may_be_live ? free_slow(&call, old, &from) : pass_on(call);
    size_t size = (size_t)argument(&call, size_at);
    if (count_at && __builtin_mul_overflow(size, (size_t)argument(&call, count_at), &size))
        size = SIZE_MAX;
    if (may_be_live)
        return resize_slow(&call, old, size, &from);
    void *block = pass_on_as_running(call);
    return LIKELY(sampling_skips(size)) ? block
                                        : sampling_consider((struct allocation){block, size, NULL, false, NULL}, from);
}

#define DEFINE_HOOK(library, name, flags, old, count, size)                                                            \
    static void *hook_##name##_##library(void *first, void *second, void *third, void *fourth, void *fifth)            \
    {                                                                                                                  \
        struct call call = {targets_##name[library], {first, second, third, fourth, fifth}, flags};                    \
        return handle(call, old, count, size, CPU_CALLER_FRAME());                                                     \
    }
#define DEFINE_HOOKS(name, ...)                                                                                        \
    static any_function *targets_##name[MAX_LIBRARIES];                                                                \
    DEFINE_HOOK(0, name, __VA_ARGS__)                                                                                  \
    DEFINE_HOOK(1, name, __VA_ARGS__)                                                                                  \
    DEFINE_HOOK(2, name, __VA_ARGS__)                                                                                  \
    DEFINE_HOOK(3, name, __VA_ARGS__)
EACH_FUNCTION(DEFINE_HOOKS)

#define DESCRIBE(name, flags, ...)                                                                                     \
    {#name, flags, targets_##name, {hook_##name##_0, hook_##name##_1, hook_##name##_2, hook_##name##_3}},
static const struct function {
    const char *name;
    unsigned flags;
    any_function **targets;
    any_function *hooks[MAX_LIBRARIES];
} functions[] = {EACH_FUNCTION(DESCRIBE)};

static const struct function *function_named(const char *name)
{
    for (const struct function *function = functions; function < functions + COUNT_OF(functions); function++)
        if (function->name[0] == name[0] && strcmp(function->name, name) == 0)
            return function;
    return NULL;
}

enum hooked_owner hooks_owner(const char *name)
{
    const struct function *function = function_named(name);
    return !function ? NOT_HOOKED : function->flags & OF_HEAP ? HOOKED_HEAP : HOOKED_C_LIBRARY;
}

uintptr_t hooks_find(const char *name, uintptr_t target)
{
    const struct function *function = function_named(name);
    for (size_t i = 0; i < MAX_LIBRARIES; i++) {
        struct os_object library;
        /* A hook is free until it is first used, and again once its library has been unloaded. */
        if (!os_find_object((uintptr_t)function->targets[i], &library))
            function->targets[i] = (any_function *)target;
        if ((uintptr_t)function->targets[i] == target)
            return (uintptr_t)function->hooks[i];
    }
    return 0;
}
