/* A hook takes the fast path when its call plainly follows from the innermost open one. That path reads the
 * counter, writes one short record and keeps the stack of open spans, with no lock and no system call. */
#include "runtime/hooks.h"

#include "backtrace/modules.h"
#include "os/quiet.h"
#include "runtime/event.h"
#include "runtime/life.h"
#include "runtime/nesting.h"

/* What the slow path learned about each place that calls the enter hook: its address, above the size in words of
 * its frame. A site that is here has had its module recorded. */
enum { SITE_BITS = 14, SITE_SIZE_BITS = 16, SITE_INLINED = 0, SITE_UNUSUAL = (1 << SITE_SIZE_BITS) - 1 };
static _Atomic uint64_t sites[1 << SITE_BITS];

OS_EXPORT void hook_enter(void *function, void *return_address) __asm__("__cyg_profile_func_enter");
OS_EXPORT void hook_exit(void *function, void *return_address) __asm__("__cyg_profile_func_exit");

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
    if (!thread->skips_calls) {
        uintptr_t hook = walk.frame.pc;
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
    if (!thread->skips_calls || could_be_open(thread, function))
        nesting_close(thread, &walk, OPEN_CALL, function, walk.frame.pc == return_address);
    event_end(thread);
}

static OS_ALWAYS_INLINE bool may_hurry(const struct thread *thread)
{
    return thread && LOAD_RELAXED(thread->fast_epoch) == LOAD_RELAXED(os_fork_page.epoch) && !os_is_quiet();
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
    struct block_header *slot = thread->slot.header;
    uint32_t length = LOAD_RELAXED(slot->length);
    uintptr_t cfa = expected_cfa(top, hook, sp, return_address);
    bool is_plain = cfa && top != thread->last_span && length < LOAD_RELAXED(thread->fast_limit) &&
                    record_fits_short_enter(&thread->coder, now, function);
    if (LIKELY(is_plain)) {
        uint8_t *out = block_payload(slot) + length;
        STORE_RELEASE(slot->length,
                      length + (uint32_t)(record_put_short_enter(out, &thread->coder, now, function) - out));
        top[1] = (struct open_span){function, return_address, sp, cfa, (uint32_t)hook, OPEN_CALL};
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
    struct block_header *slot = thread->slot.header;
    uint32_t length = LOAD_RELAXED(slot->length);
    bool is_plain = top->id == function && sp == (is_tail_call ? top->cfa : top->sp) &&
                    length < LOAD_RELAXED(thread->fast_limit) && record_fits_short_exit(&thread->coder, now);
    if (LIKELY(is_plain)) {
        thread->top = top - 1;
        uint8_t *out = block_payload(slot) + length;
        STORE_RELEASE(slot->length, length + (uint32_t)(record_put_short_exit(out, &thread->coder, now) - out));
    }
    stop_being_busy(thread);
    return is_plain;
}

void hook_enter(void *function, void *return_address)
{
    struct thread *thread = current_thread;
    if (LIKELY(may_hurry(thread)) ? LIKELY(enter_quickly(thread, (uintptr_t)function, (uintptr_t)return_address,
                                                         CPU_CALLER_SP(), (uintptr_t)__builtin_return_address(0)))
                                  : phase_now() == PHASE_IDLE)
        return;
    enter_slowly((uintptr_t)function, (uintptr_t)return_address);
}

void hook_exit(void *function, void *return_address)
{
    struct thread *thread = current_thread;
    if (LIKELY(may_hurry(thread)) ? LIKELY(exit_quickly(thread, (uintptr_t)function, CPU_CALLER_SP(),
                                                        __builtin_return_address(0) == return_address))
                                  : phase_now() == PHASE_IDLE)
        return;
    exit_slowly((uintptr_t)function, (uintptr_t)return_address);
}
