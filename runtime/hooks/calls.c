/* A hook takes the fast path when its call plainly follows from the innermost open one. That path reads the
 * counter, writes one short record and keeps the stack of open spans, with no lock and no system call. */
#include "runtime/hooks/calls.h"

#include "backtrace/modules.h"
#include "os/critical.h"
#include "runtime/hooks/call_sites.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/nesting.h"

_Atomic uint64_t hook_sites[1 << SITE_BITS];

OS_EXPORT void hook_enter(void *function, void *return_address) __asm__("__cyg_profile_func_enter");
OS_EXPORT void hook_exit(void *function, void *return_address) __asm__("__cyg_profile_func_exit");

void own_hook_enter(void *function, void *return_address) __attribute__((alias("__cyg_profile_func_enter")));
void own_hook_exit(void *function, void *return_address) __attribute__((alias("__cyg_profile_func_exit")));

/* The C++ unwinder asks this about each frame, which makes it the one sign of an exception that does not depend on
 * which C++ library the program has, or on where it was loaded. */
OS_EXPORT int hook_find_object(void *address, void *result) __asm__("_dl_find_object");

int hook_find_object(void *address, void *result)
{
    struct thread *thread = current_thread;
    if (thread) {
        thread->may_have_thrown = true;
        STORE_RELAXED(thread->fast_epoch, EPOCH_NEVER);
    }
    return os_next_find_object(address, result);
}

void hooks_forget_sites(void)
{
    for (size_t i = 0; i < COUNT_OF(hook_sites); i++)
        if (LOAD_RELAXED(hook_sites[i]))
            STORE_RELAXED(hook_sites[i], 0);
}

static void learn_site(uintptr_t hook, struct open_span *span)
{
    struct open_span *parent = span - 1;
    uint64_t words = span->cfa ? (span->cfa - span->sp) / sizeof(uintptr_t) : SITE_UNUSUAL;
    if (span->cfa && nesting_share_frame(parent, span))
        words = SITE_INLINED;
    STORE_RELAXED(*site_entry(hook), hook << SITE_SIZE_BITS | (words < SITE_UNUSUAL ? words : SITE_UNUSUAL));
}

/* Starts the event of a slow hook, with `walk` at the frame that called the hook. */
static struct thread *enter_slow_hook(struct cpu_frame from, uintptr_t function, bool is_exit, struct walk *walk)
{
    if (os_in_critical_section() || lifecycle_initialise(from.pc) != PHASE_RECORDING)
        return NULL;
    struct thread *thread = guard_enter(from);
    if (!thread) {
        guard_defer_call(function, is_exit);
        return NULL;
    }
    if (!guard_join_recording(thread)) {
        guard_leave(thread);
        return NULL;
    }
    walk_start(walk, from, &thread->readable);
    walk_leave_library(walk);
    return thread;
}

OS_NOINLINE void hook_enter_slow(uintptr_t function, uintptr_t return_address)
{
    struct walk walk;
    struct thread *thread = enter_slow_hook(CPU_CALLER_FRAME(), function, false, &walk);
    if (!thread)
        return;
    uintptr_t sp = walk.frame.sp;
    struct open_span *span = NULL;
    if (thread_traces_calls(thread)) {
        uintptr_t hook = walk.frame.pc;
        if (filters.wanted.mutes)
            mute_note_site(hook, function);
        if (LOAD_RELAXED(*site_entry(hook)) >> SITE_SIZE_BITS != hook)
            modules_notice(function);
        span = nesting_open(thread, &walk, OPEN_CALL, function, return_address);
        if (span)
            learn_site(hook, span);
    }
    if (!span)
        note_inlined_recursion(thread->top, function, sp);
    guard_leave(thread);
}

OS_NOINLINE void hook_exit_slow(uintptr_t function, uintptr_t return_address)
{
    struct walk walk;
    struct thread *thread = enter_slow_hook(CPU_CALLER_FRAME(), function, true, &walk);
    if (!thread)
        return;
    /* The compiler may have left the frame and jumped to the hook. */
    bool is_tail_call = walk.frame.pc == return_address;
    if (filters.wanted.mutes && !is_tail_call)
        mute_note_site(walk.frame.pc, function);
    if ((is_tail_call || !ends_inlined_recursion(thread->top, function, walk.frame.sp)) &&
        (thread_traces_calls(thread) || could_be_open(thread, function)))
        nesting_close(thread, &walk, OPEN_CALL, function, is_tail_call);
    guard_leave(thread);
}

static OS_ALWAYS_INLINE bool can_take_fast_path(const struct thread *thread)
{
    return LIKELY(thread) && LIKELY(LOAD_RELAXED(thread->fast_epoch) == phase_epoch_fast()) &&
           LIKELY(!os_in_critical_section());
}

static OS_ALWAYS_INLINE bool is_filtered(const struct thread *thread)
{
    return thread && LOAD_RELAXED(thread->fast_epoch) == (phase_epoch_fast() | EPOCH_FILTERED) &&
           !os_in_critical_section();
}

/* The time is read before the thread is busy: most signals strike then, and their handlers need not be deferred. */
static OS_ALWAYS_INLINE bool enter_fast(struct thread *thread, uintptr_t function, uintptr_t return_address,
                                        uintptr_t sp, uintptr_t hook)
{
    uint64_t now = cpu_ticks();
    if (UNLIKELY(!cpu_swap_if(&thread->guard_sp, 0, sp)))
        return false;
    /* In this order, few values are needed at once, and none has to be kept on the stack. */
    struct open_span *top = thread->top;
    uintptr_t cfa = expected_cfa(top, hook, sp, return_address);
    bool is_plain = LIKELY(cfa) && LIKELY(top != thread->last_span);
    if (LIKELY(is_plain)) {
        describe_call(top + 1, function, return_address, sp, cfa, hook);
        SIGNAL_FENCE();
        struct block_header *buffer = thread->calls.buffer.header;
        uint32_t length = LOAD_RELAXED(buffer->length);
        is_plain = LIKELY(length < LOAD_RELAXED(thread->calls.fast_limit)) &&
                   LIKELY(record_fits_short_enter(&thread->calls.coder, now, function));
        if (LIKELY(is_plain)) {
            uint8_t *out = block_payload(buffer) + length;
            STORE_RELEASE(buffer->length,
                          length + (uint32_t)(record_put_short_enter(out, &thread->calls.coder, now, function) - out));
            SIGNAL_FENCE();
            thread->top = top + 1;
        }
    }
    guard_release(thread);
    return is_plain;
}

static OS_ALWAYS_INLINE bool exit_fast(struct thread *thread, uintptr_t function, uintptr_t sp, bool is_tail_call)
{
    uint64_t now = cpu_ticks();
    if (UNLIKELY(!cpu_swap_if(&thread->guard_sp, 0, sp)))
        return false;
    struct open_span *top = thread->top;
    struct block_header *buffer = thread->calls.buffer.header;
    uint32_t length = LOAD_RELAXED(buffer->length);
    bool is_plain = LIKELY(top->id == function) && LIKELY(!top->inlined_recursions) &&
                    LIKELY(sp == (is_tail_call ? top->cfa : top->sp)) &&
                    LIKELY(length < LOAD_RELAXED(thread->calls.fast_limit)) &&
                    LIKELY(record_fits_short_exit(&thread->calls.coder, now));
    if (LIKELY(is_plain)) {
        thread->top = top - 1;
        uint8_t *out = block_payload(buffer) + length;
        STORE_RELEASE(buffer->length, length + (uint32_t)(record_put_short_exit(out, &thread->calls.coder, now) - out));
    }
    guard_release(thread);
    return is_plain;
}

void hook_enter(void *function, void *return_address)
{
    struct thread *thread = current_thread;
    uintptr_t hook = (uintptr_t)__builtin_return_address(0);
    if (LIKELY(can_take_fast_path(thread))) {
        if (UNLIKELY(!enter_fast(thread, (uintptr_t)function, (uintptr_t)return_address, CPU_CALLER_SP(), hook)))
            hook_enter_slow((uintptr_t)function, (uintptr_t)return_address);
    } else if (is_filtered(thread)) {
        hook_enter_filtered((uintptr_t)function, (uintptr_t)return_address, CPU_CALLER_SP(), hook);
    } else if (phase_now() != PHASE_IDLE) {
        hook_enter_slow((uintptr_t)function, (uintptr_t)return_address);
    }
}

void hook_exit(void *function, void *return_address)
{
    struct thread *thread = current_thread;
    void *hook = __builtin_return_address(0);
    if (LIKELY(can_take_fast_path(thread))) {
        if (UNLIKELY(!exit_fast(thread, (uintptr_t)function, CPU_CALLER_SP(), hook == return_address)))
            hook_exit_slow((uintptr_t)function, (uintptr_t)return_address);
    } else if (is_filtered(thread)) {
        hook_exit_filtered((uintptr_t)function, (uintptr_t)return_address, CPU_CALLER_SP(), (uintptr_t)hook);
    } else if (phase_now() != PHASE_IDLE) {
        hook_exit_slow((uintptr_t)function, (uintptr_t)return_address);
    }
}
