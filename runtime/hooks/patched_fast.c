/* The fast path of the --trace hooks. It is compiled to use only the general registers, and must call nothing. */
#include "runtime/hooks/patched_calls.h"

enum { MAX_UNTRACED_FRAMES = 64 };

static OS_ALWAYS_INLINE bool is_readable(const struct thread *thread, uintptr_t address)
{
    return address - thread->readable.start < thread->readable.size;
}

/* Of the clocks, or of the thread's CPU time. On the plain path, a record that is that late is not a short one. */
static OS_ALWAYS_INLINE bool needs_reading(const struct thread *thread, uint64_t now)
{
    return !stream_clock_is_fresh(thread, now) || usage_may_be_due(thread, now);
}

static OS_ALWAYS_INLINE bool is_simple(union rule rule)
{
    return rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP;
}

static OS_ALWAYS_INLINE uintptr_t cfa_of(union rule rule, struct cpu_frame frame)
{
    return (rule.kind == RULE_FROM_SP ? frame.sp : frame.fp) + (uintptr_t)rule_shape(rule).cfa;
}

/* Whether the call lies under `top`, by the unwind rules that are cached. Frames that are not traced may be between. */
static OS_ALWAYS_INLINE bool is_called_from(const struct thread *thread, const struct open_span *top,
                                            struct cpu_frame frame)
{
    for (int steps = 0; steps < MAX_UNTRACED_FRAMES; steps++) {
        union rule rule = rule_cache_peek(frame.pc - 1);
        if (UNLIKELY(!is_simple(rule)))
            return false;
        struct cpu_frame_shape shape = rule_shape(rule);
        uintptr_t cfa = cfa_of(rule, frame);
        const uintptr_t *return_address = (const uintptr_t *)(cfa + (uintptr_t)shape.pc);
        if (LIKELY(cfa == top->cfa))
            return cfa > frame.sp && *return_address == top->return_address;
        if (cfa > top->cfa || cfa <= frame.sp || !is_readable(thread, frame.sp) || !is_readable(thread, cfa) ||
            !is_readable(thread, cfa + (uintptr_t)shape.fp))
            return false;
        frame = (struct cpu_frame){*return_address, cfa,
                                   shape.fp ? *(const uintptr_t *)(cfa + (uintptr_t)shape.fp) : frame.fp};
    }
    return false;
}

static OS_ALWAYS_INLINE bool follows_top(const struct thread *thread, const struct stub_frame *frame,
                                         struct patched_call call)
{
    const struct open_span *top = thread->top;
    if (LIKELY(top->cfa > call.cfa))
        return is_called_from(thread, top, (struct cpu_frame){call.return_address, call.cfa, frame->fp});
    return top == thread->spans ? nesting_is_surely_outermost(thread, call.cfa) : has_jumped_to(top, call);
}

static OS_ALWAYS_INLINE bool enter(struct thread *thread, enum hook_path path, const struct stub_frame *frame,
                                   struct patched_call call, struct traced_function *known, uint64_t now)
{
    struct open_span *top = thread->top;
    struct cpu_frame own = patched_frame_of(frame, call);
    if (continues_split_call(top, call))
        return true;
    if (path == PATH_FILTERED) {
        if (filters_leave_out(known) || hook_filters_ignore(thread, known, own.sp))
            return true;
        if ((filters.are_on && !known) || filters_await_watched(thread) || filters_at_max_depth(thread) ||
            (known && filters_leave_out(top->filtering.function)) || needs_reading(thread, now = cpu_ticks()))
            return false;
    }
    if (UNLIKELY(top == thread->last_span) || UNLIKELY(!follows_top(thread, frame, call)))
        return false;
    hook_describe_call(top + 1, (struct hook_call){call.function, call.return_address, own.sp, own.pc}, call.cfa);
    now = now ? now : cpu_ticks();
    if (path == PATH_FILTERED)
        top[1].filtering = (struct span_filtering){now, known, stream_mark(&thread->calls), .may_rewind = true};
    return open_spans_push_fast(thread, top + 1, call.function, now);
}

/* For an exit that does not end the innermost span: whether it can end no other. */
static OS_ALWAYS_INLINE bool was_not_recorded(const struct thread *thread, enum hook_path path,
                                              struct patched_call call, const struct traced_function *known)
{
    if (path == PATH_FILTERED && filters_await_watched(thread))
        return true;
    bool is_inside_top = thread->top->cfa > call.cfa || thread->top == thread->spans;
    return is_inside_top && !LOAD_RELAXED(fibers_are_in_use) &&
           ((call.flags & (HOOK_IS_UNSELECTED | HOOK_IS_SPLIT)) ||
            (path == PATH_FILTERED &&
             (filters_leave_out(known) || !thread_traces_calls(thread) || filters_at_max_depth(thread))));
}

static OS_ALWAYS_INLINE bool pop(struct thread *thread, enum hook_path path, uint64_t now)
{
    struct open_span *top = thread->top;
    const struct span_filtering *filtering = &top->filtering;
    if (path == PATH_PLAIN || !filters.are_on)
        return open_spans_pop_fast(thread, top, now);
    bool counts = filters.wanted.mutes && filtering->function;
    if (filters.wanted.min_duration_ns || filtering->is_watched || filtering->is_resumed ||
        (counts && mute_is_about_to_decide(filtering->function)) || !open_spans_pop_fast(thread, top, now))
        return false;
    if (counts)
        mute_add_call(filtering->function, filtering->start_ticks, now - filtering->start_ticks);
    return true;
}

static OS_ALWAYS_INLINE bool leave(struct thread *thread, enum hook_path path, const struct stub_frame *frame,
                                   struct patched_call call, const struct traced_function *known, uint64_t now)
{
    if (UNLIKELY(!ends_with(thread->top, call)))
        return was_not_recorded(thread, path, call, known);
    uintptr_t target = patched_target(frame, call);
    for (const struct open_span *kept = first_kept(thread->top, call, target); thread->top > kept;) {
        now = now ? now : cpu_ticks();
        if (UNLIKELY(!ends_with(thread->top, call)) || (path == PATH_FILTERED && needs_reading(thread, now)) ||
            UNLIKELY(!pop(thread, path, now)))
            return false;
    }
    note_tail_call(thread->top, call, target);
    return true;
}

static OS_ALWAYS_INLINE bool handle(struct thread *thread, enum hook_path path, const struct stub_frame *frame,
                                    struct patched_call call, uint64_t now)
{
    struct traced_function *known = path == PATH_FILTERED && filters.are_on ? filters_find(call.function) : NULL;
    if (is_to_be_removed(known) || UNLIKELY(!cpu_swap_if(&thread->guard_sp, 0, patched_frame_of(frame, call).sp)))
        return false;
    bool is_done = call.flags & HOOK_IS_ENTRY ? enter(thread, path, frame, call, known, now)
                                              : leave(thread, path, frame, call, known, now);
    guard_release(thread);
    return is_done;
}

static OS_NOINLINE bool handle_otherwise(struct thread *thread, const struct stub_frame *frame)
{
    if (hook_can_take(thread, PATH_FILTERED))
        return !LOAD_RELAXED(timebase.ticks_are_ns) && handle(thread, PATH_FILTERED, frame, patched_call_of(frame), 0);
    return os_in_critical_section() || phase_now() == PHASE_IDLE;
}

bool patched_hook_fast(const struct stub_frame *frame)
{
    struct thread *thread = hook_thread();
    struct patched_call call = patched_call_of(frame);
    if (UNLIKELY(call.flags & (HOOK_IGNORES_OWN_CALLS | HOOK_MAY_STAY)) &&
        (((call.flags & HOOK_IGNORES_OWN_CALLS) && os_is_own_address(call.return_address)) ||
         stays_in_function(frame, call)))
        return true;
    return LIKELY(hook_can_take(thread, PATH_PLAIN)) ? handle(thread, PATH_PLAIN, frame, call, frame->now)
                                                     : handle_otherwise(thread, frame);
}

/* Nearly every hook is an entry that the innermost call made directly, or the return of that call. As in
 * hook_enter_fast, the clock is read before the guard is taken. */

static OS_ALWAYS_INLINE struct thread *begin_plain(struct stub_frame *frame)
{
    struct thread *thread = hook_thread();
    if (UNLIKELY(!hook_can_take(thread, PATH_PLAIN)))
        return NULL;
    frame->now = cpu_ticks();
    return LIKELY(cpu_swap_if(&thread->guard_sp, 0, (uintptr_t)&frame->return_address)) ? thread : NULL;
}

STUB_KEEPS_REGISTERS void patched_hook_enter(struct stub_frame *frame)
{
    struct thread *thread = begin_plain(frame);
    if (UNLIKELY(!thread))
        return;
    union rule rule = rule_cache_peek(frame->return_address - 1);
    struct patched_call call = patched_call_of(frame);
    struct cpu_frame own = patched_frame_of(frame, call);
    struct open_span *top = thread->top;
    uintptr_t cfa = cfa_of(rule, (struct cpu_frame){call.return_address, call.cfa, own.fp});
    if (LIKELY(is_simple(rule)) && LIKELY(cfa == top->cfa) && LIKELY(cfa > call.cfa) &&
        LIKELY(top != thread->last_span) && LIKELY(((const uintptr_t *)cfa)[-1] == top->return_address)) {
        hook_describe_call(top + 1, (struct hook_call){call.function, call.return_address, own.sp, own.pc}, call.cfa);
        if (LIKELY(open_spans_push_fast(thread, top + 1, call.function, frame->now)))
            frame->now = STUB_DONE;
    }
    guard_release(thread);
}

STUB_KEEPS_REGISTERS void patched_hook_return(struct stub_frame *frame)
{
    struct thread *thread = begin_plain(frame);
    if (UNLIKELY(!thread))
        return;
    struct patched_call call = patched_call_of(frame);
    struct open_span *top = thread->top;
    if (LIKELY(top->id == call.function) && LIKELY(top->cfa == call.cfa) && LIKELY(top[-1].cfa != call.cfa) &&
        LIKELY(open_spans_pop_fast(thread, top, frame->now)))
        frame->now = STUB_DONE;
    guard_release(thread);
}
