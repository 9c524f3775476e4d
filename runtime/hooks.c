/* A hook takes the fast path when its call plainly follows from the innermost open one. That path reads the
 * counter, writes one short record and keeps the stack of open spans, with no lock and no system call. */
#include "runtime/hooks.h"

#include "backtrace/modules.h"
#include "os/quiet.h"
#include "runtime/event.h"
#include "runtime/fibers.h"
#include "runtime/life.h"
#include "runtime/mute.h"
#include "runtime/nesting.h"

/* What the slow path learned about each place that calls the enter hook: its address, above the size in words of
 * its frame. A site that is here has had its module recorded. */
enum { SITE_BITS = 16, SITE_SIZE_BITS = 16, SITE_INLINED = 0, SITE_UNUSUAL = (1 << SITE_SIZE_BITS) - 1 };
static _Atomic uint64_t sites[1 << SITE_BITS];

OS_EXPORT void hook_enter(void *function, void *return_address) __asm__("__cyg_profile_func_enter");
OS_EXPORT void hook_exit(void *function, void *return_address) __asm__("__cyg_profile_func_exit");

/* The same two, at the addresses that the loader's tables hold. */
extern void own_hook_enter(void *, void *) __attribute__((alias("__cyg_profile_func_enter"))) OS_HIDDEN;
extern void own_hook_exit(void *, void *) __attribute__((alias("__cyg_profile_func_exit"))) OS_HIDDEN;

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

static inline _Atomic uint64_t *site_entry(uintptr_t hook)
{
    return &sites[(hook >> 4 ^ hook >> (4 + SITE_BITS)) % COUNT_OF(sites)];
}

void hooks_forget_sites(void)
{
    for (size_t i = 0; i < COUNT_OF(sites); i++)
        if (LOAD_RELAXED(sites[i]))
            STORE_RELAXED(sites[i], 0);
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
static struct thread *begin_slowly(struct cpu_frame from, uintptr_t function, bool is_exit, struct walk *walk)
{
    if (os_is_quiet() || life_phase(from.pc) != PHASE_RECORDING)
        return NULL;
    struct thread *thread = event_begin(from);
    if (!thread) {
        event_defer_call(function, is_exit);
        return NULL;
    }
    if (!event_is_recording(thread)) {
        event_end(thread);
        return NULL;
    }
    walk_start(walk, from, &thread->readable);
    walk_leave_library(walk);
    return thread;
}

static OS_NOINLINE void enter_slowly(uintptr_t function, uintptr_t return_address)
{
    struct walk walk;
    struct thread *thread = begin_slowly(CPU_CALLER_FRAME(), function, false, &walk);
    if (!thread)
        return;
    if (thread_traces_calls(thread)) {
        uintptr_t hook = walk.frame.pc;
        if (filters.wanted.mutes)
            mute_note_site(hook, function);
        if (LOAD_RELAXED(*site_entry(hook)) >> SITE_SIZE_BITS != hook)
            modules_notice(function);
        struct open_span *span = nesting_open(thread, &walk, OPEN_CALL, function, return_address);
        if (span)
            learn_site(hook, span);
    }
    event_end(thread);
}

/* While calls are not traced, only one that began before then can end. */
static bool could_be_open(const struct thread *thread, uintptr_t function)
{
    const struct open_span *span = thread->top;
    while (span->kind == OPEN_MANUAL)
        span--;
    return span->id == function;
}

static OS_NOINLINE void exit_slowly(uintptr_t function, uintptr_t return_address)
{
    struct walk walk;
    struct thread *thread = begin_slowly(CPU_CALLER_FRAME(), function, true, &walk);
    if (!thread)
        return;
    /* The compiler may have left the frame and jumped to the hook. */
    bool is_tail_call = walk.frame.pc == return_address;
    if (filters.wanted.mutes && !is_tail_call)
        mute_note_site(walk.frame.pc, function);
    if (thread_traces_calls(thread) || could_be_open(thread, function))
        nesting_close(thread, &walk, OPEN_CALL, function, is_tail_call);
    event_end(thread);
}

/* 0 for the fast path, EPOCH_FILTERED for the filtered one, and anything else for the slow one. */
static OS_ALWAYS_INLINE uint64_t path_of(const struct thread *thread)
{
    return thread && !os_is_quiet() ? LOAD_RELAXED(thread->fast_epoch) ^ phase_epoch_quickly() : EPOCH_NEVER;
}

static OS_ALWAYS_INLINE void stop_being_busy(struct thread *thread)
{
    SIGNAL_FENCE();
    STORE_RELEASE(thread->busy_sp, 0);
}

/* The CFA of the frame that called the enter hook, or 0 unless it is `top`'s frame or one that `top` called. */
static OS_ALWAYS_INLINE uintptr_t expected_cfa(const struct open_span *top, uintptr_t hook, uintptr_t sp,
                                               uintptr_t return_address)
{
    uint64_t words = LOAD_RELAXED(*site_entry(hook)) - (hook << SITE_SIZE_BITS);
    if (UNLIKELY(words >= SITE_UNUSUAL))
        return 0;
    if (words != SITE_INLINED)
        return sp + words * sizeof(uintptr_t) == top->sp ? top->sp : 0;
    if (UNLIKELY(top->sp != sp || top->return_address != return_address))
        return 0;
    /* If this site is open already, an exception has left it. */
    for (const struct open_span *open = top; open->sp == sp; open--)
        if (UNLIKELY(open->hook == (uint32_t)hook))
            return 0;
    return top->cfa;
}

/* The time is read before the thread is busy: most signals strike then, and their handlers need not be deferred. */
static OS_ALWAYS_INLINE bool enter_quickly(struct thread *thread, uintptr_t function, uintptr_t return_address,
                                           uintptr_t sp, uintptr_t hook)
{
    uint64_t now = cpu_ticks();
    if (UNLIKELY(!cpu_swap_if(&thread->busy_sp, 0, sp)))
        return false;
    struct open_span *top = thread->top;
    struct block_header *slot = thread->calls.slot.header;
    uint32_t length = LOAD_RELAXED(slot->length);
    uintptr_t cfa = expected_cfa(top, hook, sp, return_address);
    bool is_plain = cfa && top != thread->last_span && length < LOAD_RELAXED(thread->calls.fast_limit) &&
                    record_fits_short_enter(&thread->calls.coder, now, function);
    if (LIKELY(is_plain)) {
        uint8_t *out = block_payload(slot) + length;
        STORE_RELEASE(slot->length,
                      length + (uint32_t)(record_put_short_enter(out, &thread->calls.coder, now, function) - out));
        /* Field by field, which spares the part that is for the filters. */
        top[1].id = function;
        top[1].return_address = return_address;
        top[1].sp = sp;
        top[1].cfa = cfa;
        top[1].hook = (uint32_t)hook;
        top[1].kind = OPEN_CALL;
        SIGNAL_FENCE();
        thread->top = top + 1;
    }
    stop_being_busy(thread);
    return is_plain;
}

static OS_ALWAYS_INLINE bool exit_quickly(struct thread *thread, uintptr_t function, uintptr_t sp, bool is_tail_call)
{
    uint64_t now = cpu_ticks();
    if (UNLIKELY(!cpu_swap_if(&thread->busy_sp, 0, sp)))
        return false;
    struct open_span *top = thread->top;
    struct block_header *slot = thread->calls.slot.header;
    uint32_t length = LOAD_RELAXED(slot->length);
    bool is_plain = top->id == function && sp == (is_tail_call ? top->cfa : top->sp) &&
                    length < LOAD_RELAXED(thread->calls.fast_limit) &&
                    record_fits_short_exit(&thread->calls.coder, now);
    if (LIKELY(is_plain)) {
        thread->top = top - 1;
        uint8_t *out = block_payload(slot) + length;
        STORE_RELEASE(slot->length, length + (uint32_t)(record_put_short_exit(out, &thread->calls.coder, now) - out));
    }
    stop_being_busy(thread);
    return is_plain;
}

/* The filtered path, which is also that of a pause and of a clock that is not the cycle counter. It walks no stack
 * either. These return false to leave the hook to the slow path. */

static bool silence(struct thread *thread, uintptr_t site, struct traced_function *function, uintptr_t hook,
                    uintptr_t sp)
{
    if (mute_can_silence(site, function) && cpu_swap_if(&thread->busy_sp, 0, sp)) {
        mute_silence_site(site, function, hook);
        stop_being_busy(thread);
    }
    return true;
}

static OS_ALWAYS_INLINE bool is_too_deep(const struct thread *thread, uintptr_t sp)
{
    return filters_are_full(thread) && sp < thread->top->sp && !LOAD_RELAXED(fibers_are_in_use);
}

static bool enter_with_filters(struct thread *thread, uintptr_t function, uintptr_t return_address, uintptr_t sp,
                               uintptr_t hook)
{
    if (!thread_traces_calls(thread))
        return true;
    struct traced_function *known = filters.are_on ? filters_find(function) : NULL;
    if (filters_leave_out(known))
        return silence(thread, hook, known, (uintptr_t)own_hook_enter, sp);
    if ((filters.are_on && !known) || !cpu_swap_if(&thread->busy_sp, 0, sp))
        return false;
    if (filters.wanted.mutes)
        mute_note_site(hook, function);
    struct open_span *top = thread->top;
    bool is_done = (known && filters_are_waiting(thread) && !(LOAD_RELAXED(known->flags) & FUNCTION_WATCHED)) ||
                   is_too_deep(thread, sp);
    uintptr_t cfa = is_done ? 0 : expected_cfa(top, hook, sp, return_address);
    if (cfa && top != thread->last_span && !filters_are_full(thread) &&
        !(known && filters_leave_out(top->filtering.function))) {
        struct open_span span = {function, return_address, sp, cfa, (uint32_t)hook, OPEN_CALL, {.function = known}};
        open_spans_push(thread, span, stream_now(thread), false);
        is_done = true;
    }
    stop_being_busy(thread);
    return is_done;
}

static bool exit_with_filters(struct thread *thread, uintptr_t function, uintptr_t sp, uintptr_t site)
{
    struct traced_function *known = filters.are_on ? filters_find(function) : NULL;
    if (filters_leave_out(known))
        return silence(thread, site, known, (uintptr_t)own_hook_exit, sp);
    if (!cpu_swap_if(&thread->busy_sp, 0, sp))
        return false;
    if (filters.wanted.mutes && site)
        mute_note_site(site, function);
    struct open_span *top = thread->top;
    bool is_done = top->id == function && sp == (site ? top->sp : top->cfa);
    if (is_done)
        open_spans_end(thread, top, SPAN_RETURNED, stream_now(thread));
    else if (!could_be_open(thread, function))
        is_done = !thread_traces_calls(thread) || filters_are_waiting(thread) || is_too_deep(thread, sp - !site);
    stop_being_busy(thread);
    return is_done;
}

static OS_NOINLINE void enter_filtered(uintptr_t function, uintptr_t return_address, uintptr_t sp, uintptr_t hook)
{
    if (!enter_with_filters(current_thread, function, return_address, sp, hook))
        enter_slowly(function, return_address);
}

static OS_NOINLINE void exit_filtered(uintptr_t function, uintptr_t return_address, uintptr_t sp, uintptr_t hook)
{
    if (!exit_with_filters(current_thread, function, sp, hook == return_address ? 0 : hook))
        exit_slowly(function, return_address);
}

void hook_enter(void *function, void *return_address)
{
    struct thread *thread = current_thread;
    uintptr_t hook = (uintptr_t)__builtin_return_address(0);
    uint64_t path = path_of(thread);
    if (UNLIKELY(path == EPOCH_FILTERED))
        enter_filtered((uintptr_t)function, (uintptr_t)return_address, CPU_CALLER_SP(), hook);
    else if (UNLIKELY(
                 path ? phase_now() != PHASE_IDLE
                      : !enter_quickly(thread, (uintptr_t)function, (uintptr_t)return_address, CPU_CALLER_SP(), hook)))
        enter_slowly((uintptr_t)function, (uintptr_t)return_address);
}

void hook_exit(void *function, void *return_address)
{
    struct thread *thread = current_thread;
    void *hook = __builtin_return_address(0);
    uint64_t path = path_of(thread);
    if (UNLIKELY(path == EPOCH_FILTERED))
        exit_filtered((uintptr_t)function, (uintptr_t)return_address, CPU_CALLER_SP(), (uintptr_t)hook);
    else if (UNLIKELY(path ? phase_now() != PHASE_IDLE
                           : !exit_quickly(thread, (uintptr_t)function, CPU_CALLER_SP(), hook == return_address)))
        exit_slowly((uintptr_t)function, (uintptr_t)return_address);
}
