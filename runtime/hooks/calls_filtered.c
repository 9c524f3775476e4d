#include "runtime/hooks/calls_filtered.h"

#include "runtime/hooks/call_sites.h"
#include "runtime/hooks/calls_slow.h"
#include "runtime/trace/fibers.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/open_spans.h"
#include "runtime/trace/other_tracer.h"

static bool patch_out_hook(struct thread *thread, uintptr_t site, struct traced_function *function, uintptr_t hook,
                           uintptr_t sp)
{
    if (other_tracer_is_absent() && mute_can_patch(site, function) && cpu_swap_if(&thread->guard_sp, 0, sp)) {
        mute_patch_site(site, function, hook);
        guard_release(thread);
    }
    return true;
}

static OS_ALWAYS_INLINE bool is_too_deep(const struct thread *thread, uintptr_t sp)
{
    return filters_at_max_depth(thread) && sp < thread->top->sp && !LOAD_RELAXED(fibers_are_in_use);
}

static OS_ALWAYS_INLINE void note_site(struct traced_function *known, int which, uintptr_t site)
{
    if (filters.wanted.mutes && known && site && UNLIKELY(LOAD_RELAXED(known->last_sites[which]) != site)) {
        mute_note_site(site, known->entry.address);
        STORE_RELAXED(known->last_sites[which], site);
    }
}

static OS_ALWAYS_INLINE bool has_room(const struct stream_writer *calls)
{
    return LOAD_RELAXED(calls->buffer.header->length) < LOAD_RELAXED(calls->fast_limit);
}

static OS_ALWAYS_INLINE uint8_t *end_of_records(const struct stream_writer *calls)
{
    return block_payload(calls->buffer.header) + LOAD_RELAXED(calls->buffer.header->length);
}

/* These two are the common cases of open_spans_push and open_spans_end. */

static OS_ALWAYS_INLINE void push_described(struct thread *thread, struct traced_function *known)
{
    struct stream_writer *calls = &thread->calls;
    struct open_span *span = thread->top + 1;
    uint64_t now = stream_now(thread);
    span->filtering = (struct span_filtering){now, known, stream_mark(calls), .may_rewind = true};
    if (UNLIKELY(!has_room(calls) || filters_await_watched(thread))) {
        open_spans_push(thread, *span, now, false);
        return;
    }
    stream_commit(calls, record_fits_short_enter(&calls->encoder, now, span->id)
                             ? record_put_short_enter(end_of_records(calls), &calls->encoder, now, span->id)
                             : record_put_enter(end_of_records(calls), &calls->encoder, now, span->id, false));
    SIGNAL_FENCE();
    thread->top = span;
}

static OS_ALWAYS_INLINE void pop_returned(struct thread *thread, struct traced_function *known)
{
    struct stream_writer *calls = &thread->calls;
    struct open_span *span = thread->top;
    const struct span_filtering *filtering = &span->filtering;
    uint64_t now = stream_now(thread);
    if (UNLIKELY(!has_room(calls) || !record_fits_short_exit(&calls->encoder, now) || filters.wanted.min_duration_ns ||
                 !known || filtering->is_watched || filtering->is_resumed)) {
        open_spans_end(thread, span, SPAN_RETURNED, now);
        return;
    }
    if (filters.wanted.mutes)
        mute_count_call(known, filtering->start_ticks, now - filtering->start_ticks);
    thread->top = span - 1;
    SIGNAL_FENCE();
    stream_commit(calls, record_put_short_exit(end_of_records(calls), &calls->encoder, now));
}

static OS_ALWAYS_INLINE bool enter_with_filters(struct thread *thread, uintptr_t function, uintptr_t return_address,
                                                uintptr_t sp, uintptr_t hook)
{
    if (!thread_traces_calls(thread)) {
        if (cpu_swap_if(&thread->guard_sp, 0, sp)) {
            note_unrecorded_call(thread, function, sp);
            guard_release(thread);
        }
        return true;
    }
    struct traced_function *known = filters.are_on ? filters_find(function) : NULL;
    if (filters_leave_out(known))
        return patch_out_hook(thread, hook, known, (uintptr_t)own_hook_enter, sp);
    if ((filters.are_on && !known) || !cpu_swap_if(&thread->guard_sp, 0, sp))
        return false;
    note_site(known, 0, hook);
    struct open_span *top = thread->top;
    bool is_done = (known && filters_await_watched(thread) && !(LOAD_RELAXED(known->flags) & FUNCTION_WATCHED)) ||
                   is_too_deep(thread, sp);
    if (is_done)
        note_unrecorded_call(thread, function, sp);
    uintptr_t cfa = is_done ? 0 : expected_cfa(top, hook, sp, return_address);
    if (cfa && top != thread->last_span && !filters_at_max_depth(thread) &&
        !(known && filters_leave_out(top->filtering.function))) {
        describe_call(top + 1, function, return_address, sp, cfa, hook);
        push_described(thread, known);
        is_done = true;
    }
    guard_release(thread);
    return is_done;
}

static OS_ALWAYS_INLINE bool exit_with_filters(struct thread *thread, uintptr_t function, uintptr_t sp, uintptr_t site)
{
    struct traced_function *known = filters.are_on ? filters_find(function) : NULL;
    if (filters_leave_out(known))
        return patch_out_hook(thread, site, known, (uintptr_t)own_hook_exit, sp);
    if (!cpu_swap_if(&thread->guard_sp, 0, sp))
        return false;
    note_site(known, 1, site);
    struct open_span *top = thread->top;
    bool is_done = top->id == function && sp == (site ? top->sp : top->cfa);
    if (is_done && !ends_inlined_recursion(top, function, sp))
        pop_returned(thread, known);
    else if (!is_done && !could_be_open(thread, function))
        is_done = !thread_traces_calls(thread) || filters_await_watched(thread) || is_too_deep(thread, sp - !site);
    guard_release(thread);
    return is_done;
}

void hook_enter_filtered(uintptr_t function, uintptr_t return_address, uintptr_t sp, uintptr_t hook)
{
    if (!enter_with_filters(current_thread, function, return_address, sp, hook))
        hook_enter_slow(function, return_address);
}

void hook_exit_filtered(uintptr_t function, uintptr_t return_address, uintptr_t sp, uintptr_t hook)
{
    if (!exit_with_filters(current_thread, function, sp, hook == return_address ? 0 : hook))
        hook_exit_slow(function, return_address);
}
