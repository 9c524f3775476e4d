/* Keeps the open spans in step with the real stack. longjmp, exceptions and fiber switches leave frames without calling
 * the exit hook, so when an event does not directly follow from the last one, the stack is walked and compared.
 * Only the owning thread, holding its guard while recording; no allocation; signal-safe. */
#pragma once

#include "runtime/trace/fibers.h"
#include "runtime/trace/open_spans.h"

/* Ends or suspends the spans whose frames are not on the stack of `from`, and resumes those that are. */
void nesting_repair(struct thread *thread, const struct walk *from);

/* Opens a call or scope in the frame that `walk` is at, and leaves the walk one step further out if it can.
 * `return_address` is that frame's, if known. Returns the span, or NULL if it is not recorded. */
struct open_span *nesting_open(struct thread *thread, struct walk *walk, enum span_kind kind, uintptr_t id,
                               uintptr_t return_address);

/* Ends a call or scope of the frame that `walk` is at, or has just returned from. */
void nesting_close(struct thread *thread, struct walk *walk, enum span_kind kind, uintptr_t id, bool has_returned);

static inline bool nesting_share_frame(const struct open_span *a, const struct open_span *b)
{
    return a->return_address == b->return_address && a->cfa == b->cfa && (a->cfa || a->sp == b->sp) &&
           !span_has_left_frame(a) && !span_has_left_frame(b);
}

/* With no open span and no fibers, a walk could only reveal a first fiber, and such an address rules that out. */
static inline bool nesting_is_surely_outermost(const struct thread *thread, uintptr_t sp)
{
    return !thread->top->sp && !LOAD_RELAXED(fibers_are_in_use) && thread->own_stack_low &&
           sp >= thread->own_stack_low && sp <= thread->own_stack_high;
}
