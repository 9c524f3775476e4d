/* The -finstrument-functions hooks. */
#include "runtime/hooks/calls_fast.h"
#include "runtime/hooks/calls_slow.h"
#include "runtime/trace/other_tracer.h"

OS_EXPORT void hook_enter(void *function, void *return_address) __asm__("__cyg_profile_func_enter");
OS_EXPORT void hook_exit(void *function, void *return_address) __asm__("__cyg_profile_func_exit");

/* --mute needs the hooks' own addresses, to recognise the calls that it may patch. */
OS_HIDDEN void own_hook_enter(void *function, void *return_address) __attribute__((alias("__cyg_profile_func_enter")));
OS_HIDDEN void own_hook_exit(void *function, void *return_address) __attribute__((alias("__cyg_profile_func_exit")));

static OS_ALWAYS_INLINE struct hook_call entry_of(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    return (struct hook_call){(uintptr_t)function, (uintptr_t)return_address, sp, hook};
}

/* The compiler may have left the frame and jumped to the hook. */
static OS_ALWAYS_INLINE struct hook_call exit_of(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    return entry_of(function, return_address, sp, hook == (uintptr_t)return_address ? 0 : hook);
}

static OS_ALWAYS_INLINE uintptr_t cfa_from_site(const struct open_span *top, struct hook_call call)
{
    return expected_cfa(top, call.site, call.sp, call.return_address);
}

static OS_ALWAYS_INLINE void patch_out_hook(struct thread *thread, struct hook_call call, call_hook *hook)
{
    struct traced_function *function = filters_find(call.function);
    if (function && other_tracer_is_absent() && mute_can_patch(call.site, function) &&
        cpu_swap_if(&thread->guard_sp, 0, call.sp)) {
        mute_patch_site(call.site, function, (uintptr_t)hook);
        guard_release(thread);
    }
}

static OS_NOINLINE void enter_filtered(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    struct hook_call call = entry_of(function, return_address, sp, hook);
    enum hook_result result = hook_enter_fast(current_thread, PATH_FILTERED, call, cfa_from_site);
    if (result == HOOK_UNTRACED)
        patch_out_hook(current_thread, call, own_hook_enter);
    else if (result == HOOK_NEEDS_WALK)
        hook_enter_slow(call.function, call.return_address);
}

static OS_NOINLINE void exit_filtered(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    struct hook_call call = exit_of(function, return_address, sp, hook);
    enum hook_result result = hook_exit_fast(current_thread, PATH_FILTERED, call);
    if (result == HOOK_UNTRACED)
        patch_out_hook(current_thread, call, own_hook_exit);
    else if (result == HOOK_NEEDS_WALK)
        hook_exit_slow(call.function, call.return_address);
}

static OS_ALWAYS_INLINE void enter_otherwise(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    if (hook_can_take(hook_thread(), PATH_FILTERED))
        enter_filtered(function, return_address, sp, hook);
    else if (phase_now() != PHASE_IDLE)
        hook_enter_slow((uintptr_t)function, (uintptr_t)return_address);
}

static OS_ALWAYS_INLINE void exit_otherwise(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    if (hook_can_take(hook_thread(), PATH_FILTERED))
        exit_filtered(function, return_address, sp, hook);
    else if (phase_now() != PHASE_IDLE)
        hook_exit_slow((uintptr_t)function, (uintptr_t)return_address);
}

/* These two are reached by a tail call and end in one, so the other tracer sees the program's own stack and return
 * address. A hook in a critical section is from a call that we made, and is none of that tracer's business. */

static OS_NOINLINE void enter_and_forward(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    if (os_in_critical_section())
        return;
    other_tracer_find();
    enter_otherwise(function, return_address, sp, hook);
    call_hook *next = LOAD_RELAXED(other_tracer.enter);
    if (next)
        next(function, return_address);
}

static OS_NOINLINE void exit_and_forward(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    if (os_in_critical_section())
        return;
    other_tracer_find();
    exit_otherwise(function, return_address, sp, hook);
    call_hook *next = LOAD_RELAXED(other_tracer.exit);
    if (next)
        next(function, return_address);
}

static OS_NOINLINE void enter_not_plain(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    if (LIKELY(other_tracer_is_absent()))
        enter_otherwise(function, return_address, sp, hook);
    else
        enter_and_forward(function, return_address, sp, hook);
}

static OS_NOINLINE void exit_not_plain(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    if (LIKELY(other_tracer_is_absent()))
        exit_otherwise(function, return_address, sp, hook);
    else
        exit_and_forward(function, return_address, sp, hook);
}

void hook_enter(void *function, void *return_address)
{
    struct thread *thread = hook_thread();
    uintptr_t sp = CPU_CALLER_SP(), hook = (uintptr_t)__builtin_return_address(0);
    if (LIKELY(hook_can_take(thread, PATH_PLAIN))) {
        struct hook_call call = entry_of(function, return_address, sp, hook);
        if (UNLIKELY(hook_enter_fast(thread, PATH_PLAIN, call, cfa_from_site) != HOOK_DONE))
            hook_enter_slow(call.function, call.return_address);
    } else {
        enter_not_plain(function, return_address, sp, hook);
    }
}

void hook_exit(void *function, void *return_address)
{
    struct thread *thread = hook_thread();
    uintptr_t sp = CPU_CALLER_SP(), hook = (uintptr_t)__builtin_return_address(0);
    if (LIKELY(hook_can_take(thread, PATH_PLAIN))) {
        /* A copy for each kind of exit is quicker than one that keeps both in mind. */
        OS_ASSUME(hook);
        enum hook_result result =
            hook == (uintptr_t)return_address
                ? hook_exit_fast(thread, PATH_PLAIN, entry_of(function, return_address, sp, 0))
                : hook_exit_fast(thread, PATH_PLAIN, entry_of(function, return_address, sp, hook));
        if (UNLIKELY(result != HOOK_DONE))
            hook_exit_slow((uintptr_t)function, (uintptr_t)return_address);
    } else {
        exit_not_plain(function, return_address, sp, hook);
    }
}
