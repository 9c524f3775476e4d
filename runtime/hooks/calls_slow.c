#include "runtime/hooks/calls_slow.h"

#include "backtrace/modules.h"
#include "runtime/hooks/call_sites.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/nesting.h"

struct thread *hook_begin_slow(struct cpu_frame from, uintptr_t function, bool is_exit, struct walk *walk)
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

void hook_enter_slow(uintptr_t function, uintptr_t return_address)
{
    struct walk walk;
    struct thread *thread = hook_begin_slow(CPU_CALLER_FRAME(), function, false, &walk);
    if (!thread)
        return;
    uintptr_t sp = walk.frame.sp;
    struct open_span *span = NULL;
    if (thread_traces_calls(thread)) {
        uintptr_t hook = walk.frame.pc;
        if (filters.wanted.mutes)
            mute_note_site(hook, function);
        if (site_frame_size(hook) > SITE_MAX_FRAME)
            modules_notice(function);
        span = nesting_open(thread, &walk, OPEN_CALL, function, return_address);
        if (span)
            call_sites_learn(hook, span);
    }
    if (!span)
        note_unrecorded_call(thread, function, sp);
    guard_leave(thread);
}

void hook_exit_slow(uintptr_t function, uintptr_t return_address)
{
    struct walk walk;
    struct thread *thread = hook_begin_slow(CPU_CALLER_FRAME(), function, true, &walk);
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
