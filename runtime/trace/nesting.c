#include "runtime/trace/nesting.h"

#include "backtrace/rule_lookup.h"
#include "os/process.h"
#include "runtime/output/notes.h"
#include "runtime/trace/fibers.h"
#include "runtime/trace/filters.h"

enum {
    /* Without fibers, a longer walk only means deep code that is not instrumented, so it gives up. */
    SHORT_WALK = 256,
    LONG_WALK = MAX_CALL_DEPTH,
    /* A walk that fails within this distance of an open frame is taken to be on the same stack. Fibers' stacks lie
     * closer together. */
    SAME_THREAD_STACK = 64 << 10,
    SAME_FIBER_STACK = 2 << 10,
    MAX_OWN_STACK_RANGE = 1 << 20,
};

#define OWN_STACK 0
#define UNSURE_STACK UINTPTR_MAX

/* The innermost span above `floor` whose frame the walk passes. If there is none, the walk is left at its end. */
static struct open_span *find_live(const struct open_span *floor, struct open_span *top, struct walk *walk,
                                   bool *gave_up)
{
    struct open_span *candidate = top;
    for (size_t steps = LOAD_RELAXED(fibers_are_in_use) ? LONG_WALK : SHORT_WALK; steps > 0; steps--) {
        for (; candidate > floor && candidate->cfa <= walk->frame.sp; candidate--)
            if (candidate->cfa == walk->frame.sp && candidate->return_address == walk->frame.pc)
                return candidate;
        if (!walk_step(walk))
            return NULL;
        if (walk->was_interrupted)
            candidate = top; /* the handler's stack may lie anywhere */
    }
    *gave_up = true;
    return NULL;
}

/* A stack is identified by the address at which walks on it end. */
static uintptr_t identify_stack(struct thread *thread, const struct walk *from, const struct walk *end)
{
    uintptr_t end_sp = end->frame.sp;
    bool has_end_mark = end->rule.kind == RULE_OUTERMOST;
    if (end_sp == thread->own_stack_high || os_is_thread_stack_end(end->frame.pc, end_sp, has_end_mark)) {
        thread->own_stack_high = end_sp;
        if (end_sp - from->frame.sp < MAX_OWN_STACK_RANGE)
            thread->own_stack_low = from->frame.sp;
        return OWN_STACK;
    }
    if (has_end_mark || end_sp == thread->fiber_id)
        return end_sp;
    const struct open_span *top = thread->top;
    bool top_lacks_tables = top->sp && !top->cfa;
    bool is_near = top->sp - end_sp < (thread->fiber_id ? SAME_FIBER_STACK : SAME_THREAD_STACK);
    return end->rule.kind == RULE_NO_MODULE || top_lacks_tables || is_near ? UNSURE_STACK : end_sp;
}

/* With no better evidence, a frame is gone if it lay deeper than one that is there now. */
static void end_deeper_than(struct thread *thread, uintptr_t sp)
{
    const struct open_span *kept = thread->top;
    while (kept > thread->spans + thread->fiber_index && kept->sp < sp)
        kept--;
    open_spans_end_above(thread, kept, SPAN_UNWOUND);
}

static void leave_fiber(struct thread *thread)
{
    struct open_span *marker = thread->spans + thread->fiber_index;
    if (thread->top > marker)
        fibers_park(thread->fiber_id, marker + 1, (size_t)(thread->top - marker));
    open_spans_end_above(thread, marker - 1, SPAN_SUSPENDED);
}

static bool enter_fiber(struct thread *thread, uintptr_t stack_id, const struct walk *from)
{
    STORE_RELAXED(fibers_are_in_use, true);
    size_t count = fibers_parked_count(stack_id);
    if (!open_spans_reserve(thread, count + 1))
        return false;
    uint64_t now = usage_start_time(thread);
    open_spans_push(thread, (struct open_span){.kind = OPEN_FIBER}, now, true);
    thread->fiber_index = thread_span_depth(thread);
    thread->fiber_id = stack_id;

    /* The stack may have been given to a new fiber since. */
    struct open_span *marker = thread->top;
    struct walk walk = *from;
    bool gave_up = false;
    count = count ? fibers_take(stack_id, marker + 1, count) : 0;
    const struct open_span *live = count ? find_live(marker, marker + count, &walk, &gave_up) : NULL;
    while (live && thread->top < live)
        open_spans_push(thread, thread->top[1], now, true);
    return true;
}

/* A signal handler that jumped off an alternate stack leaves spans whose CFA is higher than that of the span below. */
static const struct open_span *find_below_inversion(const struct open_span *live, const struct open_span *top)
{
    for (const struct open_span *span = top; span - 1 > live; span--)
        if (span[-1].cfa && span->cfa > span[-1].cfa)
            return span - 1;
    return NULL;
}

/* After a longjmp or an exception, only debug information can tell which of a frame's inlined calls are still open. So
 * the frame's code address is recorded before each of its later events, and the reader decides. Setting the low bit of
 * sp keeps those events off the fast path until the uncertain call has ended. */
static void record_position_if_uncertain(struct thread *thread, const struct walk *walk, bool has_jumped)
{
    struct open_span *top = thread->top;
    has_jumped |= thread->may_have_thrown;
    thread->may_have_thrown = false;
    if (LIKELY(!has_jumped && !(top->sp & 1)) || top->kind != OPEN_CALL || !walk->inner_pc)
        return;
    uint32_t inlined = 0;
    for (struct open_span *span = top;
         inlined < MAX_INLINED_SPANS && span->kind == OPEN_CALL && nesting_share_frame(span, span - 1);
         span--, inlined++)
        span->sp |= 1;
    if (inlined == 0)
        return;
    notes_sync_modules();
    uint64_t now = usage_event_time(thread);
    uint8_t *out = stream_reserve(&thread->calls, RECORD_ROOM);
    stream_commit(&thread->calls, record_put_position(out, &thread->calls.encoder, now, walk->inner_pc, inlined));
}

static void repair(struct thread *thread, const struct walk *from)
{
    if (nesting_is_surely_outermost(thread, from->frame.sp))
        return;
    for (;;) {
        struct walk walk = *from;
        bool gave_up = false;
        const struct open_span *floor = thread->spans + thread->fiber_index;
        const struct open_span *live = find_live(floor, thread->top, &walk, &gave_up);
        if (LIKELY(live && live == thread->top)) {
            record_position_if_uncertain(thread, &walk, false);
            return;
        }
        uintptr_t stack_id = live ? thread->fiber_id : gave_up ? UNSURE_STACK : identify_stack(thread, from, &walk);
        if (stack_id == UNSURE_STACK) {
            end_deeper_than(thread, walk.frame.sp);
            return;
        }
        if (stack_id != thread->fiber_id) {
            if (thread->fiber_id)
                leave_fiber(thread);
            if (stack_id == OWN_STACK)
                continue;
            enter_fiber(thread, stack_id, from);
            return;
        }
        const struct open_span *suspect = find_below_inversion(live ? live : floor, thread->top);
        open_spans_end_above(thread, suspect ? suspect : live ? live : floor, SPAN_UNWOUND);
        if (suspect)
            continue;
        if (live)
            record_position_if_uncertain(thread, &walk, true);
        return;
    }
}

void nesting_repair(struct thread *thread, const struct walk *from)
{
    if (filters.wanted.mutes)
        filters_end_muted(thread);
    repair(thread, from);
    if (filters.wanted.mutes)
        filters_end_muted(thread);
}

/* Spans that seem to share the new one's frame are the calls that it is inlined into, or else are left over from
 * an earlier frame in the same place. */
static void end_stale_spans_in_frame(struct thread *thread, const struct open_span *span, uintptr_t hook)
{
    const struct open_span *outermost = NULL;
    for (const struct open_span *open = thread->top; open->sp && nesting_share_frame(open, span); open--) {
        if (open->hook == span->hook) {
            open_spans_end_above(thread, open - 1, SPAN_UNWOUND);
            return;
        }
        outermost = open;
    }
    if (outermost && span->kind == OPEN_CALL && outermost->id != span->id &&
        rule_lookup_function_start(hook) == span->id)
        open_spans_end_above(thread, outermost - 1, SPAN_UNWOUND);
}

struct open_span *nesting_open(struct thread *thread, struct walk *walk, enum span_kind kind, uintptr_t id,
                               uintptr_t return_address)
{
    uintptr_t hook = walk->frame.pc;
    struct open_span span = {id, return_address, walk->frame.sp, 0, (uint32_t)hook, (uint8_t)kind, 0, 0, {0}};
    if (walk_step(walk)) {
        span.cfa = walk->frame.sp;
        span.return_address = walk->frame.pc;
        nesting_repair(thread, walk);
    } else {
        end_deeper_than(thread, span.sp + (thread->top->return_address != return_address && kind == OPEN_CALL));
    }
    end_stale_spans_in_frame(thread, &span, hook);
    struct text name = {"", 0};
    if (filters.are_on && kind == OPEN_SCOPE && id)
        name = (struct text){(const char *)id, strnlen((const char *)id, MAX_TEXT_LENGTH)};
    if ((filters.are_on && !filters_admit(thread, &span, name)) || !open_spans_reserve(thread, 1))
        return NULL;
    notes_sync_modules();
    open_spans_push(thread, span, usage_start_time(thread), false);
    return thread->top;
}

static struct open_span *find_in_frame(struct thread *thread, enum span_kind kind, uintptr_t id, uintptr_t cfa)
{
    const struct open_span *floor = thread->spans + thread->fiber_index;
    const uintptr_t top_sp = thread->top->sp;
    for (struct open_span *span = thread->top; span > floor && (span->cfa ? span->cfa == cfa : span->sp == top_sp);
         span--)
        if (span->kind == kind && span->id == id)
            return span;
    return NULL;
}

/* A compiler may move the end of a function, exit hook included, into a function of its own, such as gcc's f.part.0.
 * The call then ends in a deeper frame than it began in. So does a recursive call that was not recorded. */
static struct open_span *find_split_call(struct thread *thread, uintptr_t function)
{
    struct open_span *span = thread_innermost_call(thread);
    if (span->kind != OPEN_CALL || span->id != function)
        return NULL;
    if (span->deeper_recursions == UINT16_MAX)
        return NULL;
    if (span->deeper_recursions)
        span->deeper_recursions--;
    else if (span->inlined_recursions)
        span->inlined_recursions--;
    else
        return span;
    return NULL;
}

void nesting_close(struct thread *thread, struct walk *walk, enum span_kind kind, uintptr_t id, bool has_returned)
{
    uint64_t now = usage_event_time(thread);
    uintptr_t cfa = has_returned || walk_step(walk) ? walk->frame.sp : 0;
    struct open_span *span = cfa || thread->top->sp >= walk->frame.sp ? find_in_frame(thread, kind, id, cfa) : NULL;
    if (!span) {
        if (cfa)
            nesting_repair(thread, walk);
        else
            end_deeper_than(thread, walk->frame.sp);
        span = find_in_frame(thread, kind, id, cfa);
    }
    if (!span && kind == OPEN_CALL)
        span = find_split_call(thread, id);
    if (span) {
        open_spans_end_above(thread, span, SPAN_UNWOUND);
        open_spans_end(thread, span, SPAN_RETURNED, now);
    }
}
