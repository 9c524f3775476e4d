/* The re-entrancy guard: a thread holds it while it changes its state or writes a record. A signal handler that
 * interrupts the holder cannot take it. If a handler jumps out of the holder, the next guard_enter detects that and
 * recovers.
 * Any thread; memory from mmap only; signal-safe. */
#pragma once

#include "os/assert.h"
#include "runtime/output/phase.h"
#include "runtime/trace/thread.h"

/* Takes the guard, and on first use gives the thread its state. `from` is a frame of the caller's. NULL if the guard is
 * already held, or there is no memory. */
static inline struct thread *guard_enter(struct cpu_frame from);

/* Counts an event that was lost because guard_enter returned NULL. */
void guard_count_refused(void);

/* Queues a call hook for which guard_enter returned NULL, to be recorded once the guard is free. */
void guard_defer_call(uintptr_t function, bool is_exit);

bool guard_catch_up(struct thread *thread);

/* Joins the thread to the current recording, if it has not yet. True if it may write records. */
static inline bool guard_join_recording(struct thread *thread)
{
    if (UNLIKELY(phase_now() != PHASE_RECORDING))
        return false;
    return LIKELY(thread->stream && thread->serial == LOAD_RELAXED(image.serial) &&
                  thread->noticed_epoch == thread->entered_epoch && !LOAD_RELAXED(thread->deferred_count)) ||
           guard_catch_up(thread);
}

void guard_leave(struct thread *thread);

/* guard_enter and guard_join_recording together. On failure the guard is not held, and any loss is counted. */
struct thread *guard_enter_recording(struct cpu_frame from);

struct thread *guard_enter_slow(const struct cpu_frame *from);

static OS_ALWAYS_INLINE void guard_note_epoch(struct thread *thread)
{
    thread->entered_epoch = phase_epoch();
    thread->is_paused = control_is_paused();
}

static OS_ALWAYS_INLINE struct thread *guard_enter(struct cpu_frame from)
{
    struct thread *thread = current_thread;
    if (UNLIKELY(!thread || thread->generation != LOAD_RELAXED(os_fork_page.generation) ||
                 !cpu_swap_if(&thread->guard_sp, 0, from.sp)))
        return guard_enter_slow(&(struct cpu_frame){from.pc, from.sp, from.fp});
    guard_note_epoch(thread);
    return thread;
}

/* For the fast paths, which take the guard with cpu_swap_if and change nothing that guard_leave looks at. */
static OS_ALWAYS_INLINE void guard_release(struct thread *thread)
{
    OS_ASSERT(thread_holds_guard(thread));
    SIGNAL_FENCE();
    STORE_RELEASE(thread->guard_sp, 0);
}

/* As guard_leave, for a holder that has changed nothing about how the thread's calls are traced. */
static OS_ALWAYS_INLINE void guard_leave_fast(struct thread *thread)
{
    if (UNLIKELY((LOAD_RELAXED(thread->fast_epoch) & ~EPOCH_FILTERED) != thread->entered_epoch)) {
        guard_leave(thread);
        return;
    }
    guard_release(thread);
}
