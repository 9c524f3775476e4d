/* The fast path that every kind of call hook shares. It takes a call that directly follows from the innermost open one:
 * it reads the clock, writes one short record and updates the open spans. It walks no stack.
 *
 * It is inlined with `path` as a constant. PATH_PLAIN calls no function. PATH_FILTERED may, libc's among them.
 * The calling thread only; memory from mmap only; signal-safe. */
#pragma once

#include "os/critical.h"
#include "runtime/hooks/call_sites.h"
#include "runtime/trace/fibers.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/open_spans.h"

/* PATH_FILTERED is for a filter, a pause, another tracer, or a clock other than the cycle counter. */
enum hook_path { PATH_PLAIN, PATH_FILTERED };

enum hook_result {
    HOOK_DONE,
    HOOK_UNTRACED, /* done: the function is skipped or muted, so this hook may be removed */
    HOOK_NEEDS_WALK,
};

struct hook_call {
    uintptr_t function, return_address;
    uintptr_t sp;   /* the function's stack pointer; its CFA at an exit that has no `site` */
    uintptr_t site; /* where in the function the hook was called, or 0 at an exit that has left the frame */
};

/* The CFA of the call's frame if the call belongs directly above `top`, or 0 if only a walk can tell. Each kind of
 * entry point has its own, which must be OS_ALWAYS_INLINE. */
typedef uintptr_t nested_cfa(const struct open_span *top, struct hook_call call);

/* The calling thread's state. NULL if it has none, or is in a critical section. */
static OS_ALWAYS_INLINE struct thread *hook_thread(void)
{
    return os_unless_critical;
}

/* `thread` is from hook_thread. */
static OS_ALWAYS_INLINE bool hook_can_take(const struct thread *thread, enum hook_path path)
{
    uint64_t flag = path == PATH_FILTERED ? EPOCH_FILTERED : 0;
    return LIKELY(thread) && LIKELY(LOAD_FOLDED(thread->fast_epoch) == (phase_epoch_fast() | flag));
}

static OS_ALWAYS_INLINE bool hook_is_too_deep(const struct thread *thread, uintptr_t sp)
{
    return filters_at_max_depth(thread) && sp < thread->top->sp && !LOAD_RELAXED(fibers_are_in_use);
}

static OS_ALWAYS_INLINE void hook_note_site(struct traced_function *known, bool is_exit, uintptr_t site)
{
    if (known && filters.wanted.mutes && site && UNLIKELY(LOAD_RELAXED(known->last_sites[is_exit]) != site)) {
        mute_note_site(site, known->entry.address);
        STORE_RELAXED(known->last_sites[is_exit], site);
    }
}

/* Field by field, to avoid writing the part that only the filters use. */
static OS_ALWAYS_INLINE void hook_describe_call(struct open_span *span, struct hook_call call, uintptr_t cfa)
{
    span->id = call.function;
    span->return_address = call.return_address;
    span->sp = call.sp;
    span->cfa = cfa;
    span->hook = (uint32_t)call.site;
    span->kind = OPEN_CALL;
    span->inlined_recursions = 0;
    span->deeper_recursions = 0;
}

static OS_ALWAYS_INLINE bool hook_filters_ignore(const struct thread *thread, const struct traced_function *known,
                                                 uintptr_t sp)
{
    return !thread_traces_calls(thread) || hook_is_too_deep(thread, sp) ||
           (known && filters_await_watched(thread) && !(LOAD_RELAXED(known->flags) & FUNCTION_WATCHED));
}

static OS_ALWAYS_INLINE bool hook_push(struct thread *thread, enum hook_path path, struct hook_call call,
                                       nested_cfa *find_cfa, struct traced_function *known, uint64_t now)
{
    struct open_span *top = thread->top;
    uintptr_t cfa = find_cfa(top, call);
    if (UNLIKELY(!cfa) || UNLIKELY(top == thread->last_span))
        return false;
    hook_describe_call(top + 1, call, cfa);
    if (path == PATH_PLAIN)
        return open_spans_push_fast(thread, top + 1, call.function, now);
    if (filters_at_max_depth(thread) || (known && filters_leave_out(top->filtering.function)))
        return false;
    now = usage_start_time(thread);
    top[1].filtering = (struct span_filtering){now, known, stream_mark(&thread->calls), .may_rewind = true};
    if (UNLIKELY(filters_await_watched(thread)) || UNLIKELY(!open_spans_push_fast(thread, top + 1, call.function, now)))
        open_spans_push(thread, top[1], now, false);
    return true;
}

/* hook_can_take must hold, here and in hook_exit_fast. The plain path reads the clock before it takes the guard: most
 * signals arrive during that read, and their handlers' calls then need not be deferred. */
static OS_ALWAYS_INLINE enum hook_result hook_enter_fast(struct thread *thread, enum hook_path path,
                                                         struct hook_call call, nested_cfa *find_cfa)
{
    uint64_t now = path == PATH_PLAIN ? cpu_ticks() : 0;
    bool traces = path == PATH_PLAIN || thread_traces_calls(thread);
    bool is_filtered = path == PATH_FILTERED && traces && filters.are_on;
    struct traced_function *known = is_filtered ? filters_find(call.function) : NULL;
    if (filters_leave_out(known))
        return HOOK_UNTRACED;
    if ((is_filtered && !known) || UNLIKELY(!cpu_swap_if(&thread->guard_sp, 0, call.sp)))
        return traces ? HOOK_NEEDS_WALK : HOOK_DONE;
    hook_note_site(known, false, call.site);
    bool is_done = path == PATH_FILTERED && hook_filters_ignore(thread, known, call.sp);
    if (is_done)
        note_unrecorded_call(thread, call.function, call.sp);
    else
        is_done = hook_push(thread, path, call, find_cfa, known, now);
    guard_release(thread);
    return LIKELY(is_done) ? HOOK_DONE : HOOK_NEEDS_WALK;
}

static OS_ALWAYS_INLINE void hook_pop_filtered(struct thread *thread, struct traced_function *known)
{
    struct open_span *span = thread->top;
    const struct span_filtering *filtering = &span->filtering;
    uint64_t now = usage_event_time(thread);
    if (UNLIKELY(filters.wanted.min_duration_ns || !known || filtering->is_watched || filtering->is_resumed ||
                 !open_spans_pop_fast(thread, span, now)))
        open_spans_end(thread, span, SPAN_RETURNED, now);
    else if (filters.wanted.mutes)
        mute_count_call(known, filtering->start_ticks, now - filtering->start_ticks);
}

static OS_ALWAYS_INLINE enum hook_result hook_exit_fast(struct thread *thread, enum hook_path path,
                                                        struct hook_call call)
{
    uint64_t now = path == PATH_PLAIN ? cpu_ticks() : 0;
    struct traced_function *known = path == PATH_FILTERED && filters.are_on ? filters_find(call.function) : NULL;
    if (filters_leave_out(known))
        return HOOK_UNTRACED;
    if (UNLIKELY(!cpu_swap_if(&thread->guard_sp, 0, call.sp)))
        return HOOK_NEEDS_WALK;
    hook_note_site(known, true, call.site);
    struct open_span *top = thread->top;
    bool is_done = LIKELY(top->id == call.function) && LIKELY(call.sp == (call.site ? top->sp : top->cfa));
    if (path == PATH_PLAIN)
        is_done = is_done && LIKELY(!top->inlined_recursions) && open_spans_pop_fast(thread, top, now);
    else if (is_done && !ends_inlined_recursion(top, call.function, call.sp))
        hook_pop_filtered(thread, known);
    else if (!is_done && !could_be_open(thread, call.function))
        is_done = !thread_traces_calls(thread) || filters_await_watched(thread) ||
                  hook_is_too_deep(thread, call.sp - !call.site);
    guard_release(thread);
    return LIKELY(is_done) ? HOOK_DONE : HOOK_NEEDS_WALK;
}
