/* The -finstrument-functions hooks. A hook takes the fast path when its call directly follows from the innermost open
 * one. That path reads the counter, writes one short record and updates the open spans, with no lock or system call. */
#include "format/record_writer.h"
#include "os/critical.h"
#include "runtime/hooks/call_sites.h"
#include "runtime/hooks/calls_filtered.h"
#include "runtime/hooks/calls_slow.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/other_tracer.h"

OS_EXPORT void hook_enter(void *function, void *return_address) __asm__("__cyg_profile_func_enter");
OS_EXPORT void hook_exit(void *function, void *return_address) __asm__("__cyg_profile_func_exit");

void own_hook_enter(void *function, void *return_address) __attribute__((alias("__cyg_profile_func_enter")));
void own_hook_exit(void *function, void *return_address) __attribute__((alias("__cyg_profile_func_exit")));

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

/* The clock is read before the guard is taken. Most signals arrive during that read, and their handlers' calls then
 * need not be deferred. */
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
                   LIKELY(record_fits_short_enter(&thread->calls.encoder, now, function));
        if (LIKELY(is_plain)) {
            uint8_t *out = block_payload(buffer) + length;
            STORE_RELEASE(buffer->length,
                          length +
                              (uint32_t)(record_put_short_enter(out, &thread->calls.encoder, now, function) - out));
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
                    LIKELY(record_fits_short_exit(&thread->calls.encoder, now));
    if (LIKELY(is_plain)) {
        thread->top = top - 1;
        uint8_t *out = block_payload(buffer) + length;
        STORE_RELEASE(buffer->length,
                      length + (uint32_t)(record_put_short_exit(out, &thread->calls.encoder, now) - out));
    }
    guard_release(thread);
    return is_plain;
}

static OS_ALWAYS_INLINE void enter_otherwise(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    if (is_filtered(current_thread))
        hook_enter_filtered((uintptr_t)function, (uintptr_t)return_address, sp, hook);
    else if (phase_now() != PHASE_IDLE)
        hook_enter_slow((uintptr_t)function, (uintptr_t)return_address);
}

static OS_ALWAYS_INLINE void exit_otherwise(void *function, void *return_address, uintptr_t sp, uintptr_t hook)
{
    if (is_filtered(current_thread))
        hook_exit_filtered((uintptr_t)function, (uintptr_t)return_address, sp, hook);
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

void hook_enter(void *function, void *return_address)
{
    struct thread *thread = current_thread;
    uintptr_t hook = (uintptr_t)__builtin_return_address(0);
    if (LIKELY(can_take_fast_path(thread))) {
        if (UNLIKELY(!enter_fast(thread, (uintptr_t)function, (uintptr_t)return_address, CPU_CALLER_SP(), hook)))
            hook_enter_slow((uintptr_t)function, (uintptr_t)return_address);
    } else if (LIKELY(other_tracer_is_absent())) {
        enter_otherwise(function, return_address, CPU_CALLER_SP(), hook);
    } else {
        enter_and_forward(function, return_address, CPU_CALLER_SP(), hook);
    }
}

void hook_exit(void *function, void *return_address)
{
    struct thread *thread = current_thread;
    void *hook = __builtin_return_address(0);
    if (LIKELY(can_take_fast_path(thread))) {
        if (UNLIKELY(!exit_fast(thread, (uintptr_t)function, CPU_CALLER_SP(), hook == return_address)))
            hook_exit_slow((uintptr_t)function, (uintptr_t)return_address);
    } else if (LIKELY(other_tracer_is_absent())) {
        exit_otherwise(function, return_address, CPU_CALLER_SP(), (uintptr_t)hook);
    } else {
        exit_and_forward(function, return_address, CPU_CALLER_SP(), (uintptr_t)hook);
    }
}
