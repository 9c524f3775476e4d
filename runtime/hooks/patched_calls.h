/* What the two paths of the --trace hooks share.
 *
 * A patched function's hooks run where its return address is at the top of the stack, so its CFA tells its span. A tail
 * call to another patched function does not end the span. It stays open, without a frame, and ends with its callee.
 * The calling thread only; no allocation; signal-safe. */
#pragma once

#include "runtime/hooks/calls_fast.h"
#include "runtime/patch/patch_writing.h"
#include "runtime/patch/stub.h"
#include "runtime/trace/nesting.h"

struct patched_call {
    uintptr_t function, return_address, cfa;
    unsigned flags;
};

static OS_ALWAYS_INLINE struct patched_call patched_call_of(const struct stub_frame *frame)
{
    const struct hook_operands *operands = frame->operands;
    return (struct patched_call){(uintptr_t)(operands + 1) + (uintptr_t)(intptr_t)operands->function,
                                 frame->return_address, (uintptr_t)(frame + 1), operands->flags};
}

/* The frame as if it were just past the function's first byte, whose unwind rule holds at every hook. */
static OS_ALWAYS_INLINE struct cpu_frame patched_frame_of(const struct stub_frame *frame, struct patched_call call)
{
    return (struct cpu_frame){call.function + 1, call.cfa - sizeof(uintptr_t), frame->fp};
}

static OS_ALWAYS_INLINE bool is_in_frame(const struct open_span *span, struct patched_call call)
{
    return span->cfa == call.cfa && span->return_address == call.return_address;
}

/* Whether a return from this frame ends the span. */
static OS_ALWAYS_INLINE bool ends_with(const struct open_span *span, struct patched_call call)
{
    return is_in_frame(span, call) && span->kind == OPEN_CALL &&
           (span->id == call.function || span_has_left_frame(span));
}

static OS_ALWAYS_INLINE bool has_jumped_to(const struct open_span *span, struct patched_call call)
{
    return is_in_frame(span, call) && span_has_left_frame(span) && span->hook == (uint32_t)call.function;
}

/* Whether an indirect jump is no exit after all. */
static OS_ALWAYS_INLINE bool stays_in_function(const struct stub_frame *frame, struct patched_call call)
{
    if (LIKELY(!(call.flags & HOOK_MAY_STAY)) || frame->target == call.function)
        return false;
    const struct patched_module *patched = patched_module_at(call.function);
    const struct planned_function *function = patched_function_at(patched, call.function);
    return function && (planned_range_holds(function->hot, frame->target - patched->start) ||
                        planned_range_holds(function->cold, frame->target - patched->start));
}

static OS_ALWAYS_INLINE bool continues_split_call(const struct open_span *top, struct patched_call call)
{
    if (LIKELY(!(call.flags & HOOK_IS_SPLIT)))
        return false;
    const struct patched_module *patched = patched_module_at(call.function);
    const struct planned_function *function = patched_function_at(patched, call.function);
    return function && top->id == patched->start + function->head.start &&
           (has_jumped_to(top, call) || planned_range_holds(function->head, call.return_address - patched->start));
}

/* The target of a tail call, if its exits are patched. Otherwise 0. */
static OS_ALWAYS_INLINE uintptr_t patched_target(const struct stub_frame *frame, struct patched_call call)
{
    if (!(call.flags & HOOK_HAS_TARGET))
        return 0;
    const struct planned_function *callee = patched_function_at(patched_module_at(frame->target), frame->target);
    return callee && LOAD_RELAXED(callee->is_patched) ? frame->target : 0;
}

/* The innermost span that outlasts this exit, from `top` down. A tail call ends nothing unless its target is open in
 * this frame already: such a loop would otherwise nest without limit. */
static OS_ALWAYS_INLINE struct open_span *first_kept(struct open_span *top, struct patched_call call, uintptr_t target)
{
    struct open_span *span = top;
    for (; is_in_frame(span, call); span--)
        if (span->id == target && span->kind == OPEN_CALL)
            return span - 1;
    return target ? top : span;
}

static OS_ALWAYS_INLINE void note_tail_call(struct open_span *span, struct patched_call call, uintptr_t target)
{
    if (target && ends_with(span, call)) {
        span->sp = span->cfa;
        span->hook = (uint32_t)target;
    }
}

static OS_ALWAYS_INLINE bool is_to_be_removed(const struct traced_function *known)
{
    return filters_leave_out(known) && filters.wanted.mutes && !LOAD_RELAXED(patches_cannot_mute);
}
