/* The slow path of the --trace hooks, which walks the stack and handles every case. */
#include "runtime/hooks/calls_slow.h"
#include "runtime/hooks/patched_calls.h"

static void repair(struct thread *thread, struct walk walk)
{
    if (walk_step(&walk))
        nesting_repair(thread, &walk);
}

/* An earlier call in the same place was left by a jump or an exception. */
static void end_stale_spans(struct thread *thread, struct patched_call call)
{
    const struct open_span *kept = thread->top;
    while (is_in_frame(kept, call))
        kept--;
    open_spans_end_above(thread, kept, SPAN_UNWOUND);
}

static void enter(struct thread *thread, struct walk *walk, struct patched_call call)
{
    if (!thread_traces_calls(thread) || continues_split_call(thread_innermost_call(thread), call))
        return;
    if (thread->top > thread->spans)
        repair(thread, *walk);
    if (!has_jumped_to(thread_innermost_call(thread), call))
        end_stale_spans(thread, call);
    nesting_open(thread, walk, OPEN_CALL, call.function, call.return_address);
}

static void leave(struct thread *thread, const struct walk *walk, struct patched_call call, uintptr_t target)
{
    uint64_t now = usage_event_time(thread);
    if (!is_in_frame(thread->top, call))
        repair(thread, *walk);
    const struct open_span *kept = first_kept(thread->top, call, target);
    for (struct open_span *span = thread->top; span > kept; span--)
        if (span->kind != OPEN_MANUAL)
            open_spans_end(thread, span, ends_with(span, call) ? SPAN_RETURNED : SPAN_UNWOUND, now);
    note_tail_call(thread_innermost_call(thread), call, target);
}

void patched_hook_slow(const struct stub_frame *frame)
{
    struct patched_call call = patched_call_of(frame);
    bool is_entry = call.flags & HOOK_IS_ENTRY;
    struct walk walk;
    struct thread *thread = hook_begin_slow(patched_frame_of(frame, call), call.function, !is_entry, &walk);
    if (!thread)
        return;
    bool removes = filters.are_on && is_to_be_removed(filters_find(call.function));
    if (removes)
        patches_mute(call.function, frame->operands);
    /* A call that jumped here can wait no longer for this function's exit. */
    if (is_entry && !removes)
        enter(thread, &walk, call);
    else if (!is_entry || has_jumped_to(thread->top, call))
        leave(thread, &walk, call, patched_target(frame, call));
    guard_leave(thread);
}
