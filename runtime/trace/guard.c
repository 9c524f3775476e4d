#include "runtime/trace/guard.h"

#include "backtrace/modules.h"
#include "os/assert.h"
#include "os/critical.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/notes.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/fibers.h"
#include "runtime/trace/filters.h"
#include "runtime/trace/open_spans.h"
#include "runtime/trace/other_tracer.h"
#include "runtime/trace/watch.h"

/* DEFERRED_SP is no real frame's, so the next repair ends a deferred call that never returned. */
enum { DEFERRED_SP = 1, MAX_HANDLER_FRAMES = 1 << 16, MAX_HANDLER_BYTES = 16 << 10 };

enum interruption {
    ABANDONED, /* a signal handler jumped out of the library */
    BY_SIGNAL,
    BY_OUR_OWN_CALL, /* we called a libc function that the program has replaced with a traced one */
    BY_FIBER_SWITCH, /* a signal handler switched fibers; the holder may resume at any time */
};
static OS_THREAD_LOCAL enum interruption last_interruption_tls;
#define last_interruption OS_THIS_THREAD(last_interruption_tls)

static void note_thread_end(struct thread *thread)
{
    if (thread != current_thread || !guard_enter_recording(CPU_CALLER_FRAME()))
        return;
    open_spans_end_above(thread, thread->spans, SPAN_UNWOUND);
    os_critical_enter();
    stream_sync(thread);
    os_critical_leave();
    guard_leave(thread);
}

static bool is_on_stack_of(const struct walk *end, uintptr_t sp, uintptr_t guard_sp)
{
    if (guard_sp >= sp)
        return guard_sp <= end->frame.sp;
    /* Below our frame, a fiber's stack cannot be told from the next one. A thread's own stack ends in a guard page. */
    if (!os_is_thread_stack_end(end->frame.pc, end->frame.sp, end->rule.kind == RULE_OUTERMOST))
        return sp - guard_sp < CPU_SIGNAL_FRAME_MIN;
    while (guard_sp < sp && os_is_readable(guard_sp))
        guard_sp += CPU_PAGE_SIZE;
    return guard_sp >= sp;
}

/* Finds why the guard is still held, by looking for its holder on the stack. */
static OS_NOINLINE enum interruption find_interruption(struct cpu_frame from, uintptr_t guard_sp)
{
    struct readable_range readable = {0};
    struct walk walk;
    walk_start(&walk, from, &readable);
    walk_leave_library(&walk);
    for (int steps = 0; steps < MAX_HANDLER_FRAMES && walk_step(&walk); steps++) {
        if (walk.was_interrupted)
            return BY_SIGNAL;
        if (os_is_own_address(walk.frame.pc) && walk.frame.sp <= guard_sp)
            return BY_OUR_OWN_CALL;
    }
    if (is_on_stack_of(&walk, from.sp, guard_sp) || os_is_on_signal_stack(guard_sp))
        return ABANDONED;
    /* A walk that fails just below the holder's frame is probably in a signal handler that has no unwind tables. */
    return guard_sp - walk.frame.sp < MAX_HANDLER_BYTES && walk.rule.kind != RULE_OUTERMOST && !fibers_are_in_use
               ? BY_SIGNAL
               : BY_FIBER_SWITCH;
}

/* The encoder's state may be ahead of what was committed, so a new chunk is started to reset it. */
static OS_NOINLINE void recover_from_jump(struct thread *thread)
{
    os_unlock_abandoned();
    if (!thread->stream || thread->serial != image.serial)
        return;
    watch_keep(thread);
    /* A watched call may have been noted without being pushed. */
    thread->watch.is_open = false;
    for (const struct open_span *span = thread->top; filters.are_on && span > thread->spans; span--)
        thread->watch.is_open |= span->filtering.is_watched;
    stream_drain(&thread->calls);
    if (thread->samples != &thread->calls)
        stream_drain(thread->samples);
}

struct thread *guard_enter_slow(const struct cpu_frame *from)
{
    struct thread *thread = current_thread;
    if (UNLIKELY(!thread) && !(thread = thread_attach(note_thread_end)))
        return NULL;
    uintptr_t guard_sp;
    do {
        guard_sp = LOAD_RELAXED(thread->guard_sp);
        if (UNLIKELY(guard_sp) && (last_interruption = find_interruption(*from, guard_sp)) != ABANDONED)
            return NULL;
    } while (UNLIKELY(!cpu_swap_if(&thread->guard_sp, guard_sp, from->sp)));
    guard_note_epoch(thread);
    if (UNLIKELY(guard_sp))
        recover_from_jump(thread);
    if (UNLIKELY(thread->generation != os_generation()))
        thread_adopt(thread);
    return thread;
}

void guard_leave(struct thread *thread)
{
    OS_ASSERT(thread_holds_guard(thread));
    bool is_current = phase_now() == PHASE_RECORDING && thread->stream &&
                      thread->serial == LOAD_RELAXED(image.serial) && !thread->may_have_thrown &&
                      thread->noticed_epoch == thread->entered_epoch;
    bool is_plain = thread_traces_calls(thread) && !filters.are_on && !LOAD_RELAXED(timebase.ticks_are_ns) &&
                    other_tracer_is_absent();
    STORE_RELAXED(thread->fast_epoch,
                  !is_current ? EPOCH_NEVER : thread->entered_epoch | (is_plain ? 0 : EPOCH_FILTERED));
    SIGNAL_FENCE();
    if (UNLIKELY(LOAD_RELAXED(thread->deferred_count)))
        STORE_RELAXED(thread->fast_epoch, EPOCH_NEVER);
    SIGNAL_FENCE();
    STORE_RELEASE(thread->guard_sp, 0);
}

void guard_count_refused(void)
{
    if (last_interruption != BY_OUR_OWN_CALL)
        image_count_loss(current_thread ? LOSS_IN_SIGNAL_HANDLER : LOSS_NO_THREAD_STATE);
}

void guard_defer_call(uintptr_t function, bool is_exit)
{
    struct thread *thread = current_thread;
    struct deferred_call *calls = thread && last_interruption == BY_SIGNAL
                                      ? os_map_once(&thread->deferred, MAX_DEFERRED_CALLS * sizeof *calls)
                                      : NULL;
    uint32_t index = calls ? thread->deferred_count++ : MAX_DEFERRED_CALLS;
    if (index >= MAX_DEFERRED_CALLS) {
        guard_count_refused();
        return;
    }
    calls[index] = (struct deferred_call){timebase_ticks(), function, is_exit};
    STORE_RELAXED(thread->fast_epoch, EPOCH_NEVER);
}

static void record_deferred_call(struct thread *thread, struct deferred_call call)
{
    if (!call.is_exit) {
        modules_notice(call.function);
        notes_sync_modules();
        struct open_span span = {.id = call.function, .sp = DEFERRED_SP};
        if (thread_traces_calls(thread) && (!filters.are_on || filters_admit(thread, &span, (struct text){"", 0})) &&
            open_spans_reserve(thread, 1))
            open_spans_push(thread, span, call.ticks, false);
        return;
    }
    for (struct open_span *span = thread->top; span->sp == DEFERRED_SP; span--) {
        if (span->id == call.function) {
            open_spans_end_above(thread, span, SPAN_UNWOUND);
            open_spans_end(thread, span, SPAN_RETURNED, call.ticks);
            return;
        }
    }
}

static void record_deferred_calls(struct thread *thread)
{
    os_critical_enter();
    struct deferred_call *calls = thread->deferred;
    uint32_t count = atomic_exchange(&thread->deferred_count, 0);
    for (uint32_t i = 0; i < count && i < MAX_DEFERRED_CALLS; i++) {
        if (calls[i].function)
            record_deferred_call(thread, calls[i]);
        calls[i].function = 0;
    }
    os_critical_leave();
}

static bool join_recording(struct thread *thread)
{
    os_critical_enter();
    /* A forked child is still inside its parent's open calls. In any other new image, their exits may have been
     * missed. */
    bool continues = thread->stream && image_is_forked_from(thread->serial);
    uint32_t depth = continues ? thread_span_depth(thread) : 0;
    thread->top = thread->spans;
    bool has_joined = stream_start(thread);
    if (has_joined) {
        notes_sync_modules();
        open_spans_carry_over(thread, depth);
        if (thread->name[0])
            notes_write_name(thread->stream, notes_bounded_string(thread->name));
    } else if (phase_now() == PHASE_RECORDING) {
        image_count_loss(LOSS_NO_THREAD_STATE);
    }
    os_critical_leave();
    return has_joined;
}

bool guard_catch_up(struct thread *thread)
{
    if ((!thread->stream || thread->serial != image.serial) && !join_recording(thread))
        return false;
    notes_sync_control();
    thread->noticed_epoch = thread->entered_epoch;
    if (thread->deferred_count)
        record_deferred_calls(thread);
    return true;
}

struct thread *guard_enter_recording(struct cpu_frame from)
{
    if (os_in_critical_section() || phase_after_export() != PHASE_RECORDING)
        return NULL;
    struct thread *thread = guard_enter(from);
    if (!thread) {
        guard_count_refused();
        return NULL;
    }
    if (guard_join_recording(thread))
        return thread;
    guard_leave(thread);
    return NULL;
}
