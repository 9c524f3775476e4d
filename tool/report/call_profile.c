#include "tool/report/call_profile.h"

#include "tool/report/sample_filter.h"

struct open_call {
    struct function_stats *stats; /* NULL if it began outside the window */
    uint64_t start_ns;
    uint32_t id;
    uint8_t origin;   /* enum span_origin, of its first piece */
    bool has_samples; /* avoids clearing `allocated` for the many calls that have none */
    struct tally allocated;
};

struct call_stack {
    bool is_wanted;
    struct open_call *calls;
    uint32_t depth, capacity;
    GArray *split;   /* split calls, which resume once the outer span has ended */
    uint32_t *opens; /* by label id: how many of the open calls are of that function */
    uint32_t opens_size;
};

static void free_stats(void *stats)
{
    if (stats)
        durations_clear(&((struct function_stats *)stats)->durations);
    g_free(stats);
}

struct call_profile *call_profile_new(const struct capture *capture, const struct query *query)
{
    struct call_profile *profile = g_new0(struct call_profile, 1);
    profile->functions = g_ptr_array_new_with_free_func(free_stats);
    profile->dropped = g_array_new(FALSE, FALSE, sizeof(struct dropped_calls));
    profile->query = query;
    profile->has_window = !window_is_whole(query->window);
    profile->stack_count = capture->threads->len;
    profile->stacks = g_new0(struct call_stack, profile->stack_count);
    EACH_POINTER (struct recorded_thread, thread, capture->threads)
        profile->stacks[thread->index].is_wanted = query_wants_thread(query, thread);
    return profile;
}

static void clear_stack(struct call_stack *stack)
{
    g_free(stack->calls);
    g_free(stack->opens);
    g_clear_pointer(&stack->split, g_array_unref);
    *stack = (struct call_stack){0};
}

void call_profile_free(struct call_profile *profile)
{
    for (guint i = 0; i < profile->stack_count; i++)
        clear_stack(&profile->stacks[i]);
    g_free(profile->stacks);
    g_ptr_array_unref(profile->functions);
    g_array_unref(profile->dropped);
    pair_map_clear(&profile->dropped_by_name, NULL);
    g_free(profile);
}

struct function_stats *call_profile_stats(struct call_profile *profile, const struct label *label)
{
    if (profile->functions->len <= label->id)
        g_ptr_array_set_size(profile->functions, (gint)label->id + 1);
    if (!profile->functions->pdata[label->id]) {
        struct function_stats *stats = profile->functions->pdata[label->id] = g_new0(struct function_stats, 1);
        stats->label = label->id == OTHER_SPANS_ID ? NULL : label;
        stats->name = stats->label ? label->name.data : "[other spans]";
    }
    return profile->functions->pdata[label->id];
}

static void make_room(struct call_profile *profile, struct call_stack *stack, const struct label *label)
{
    if (stack->depth == stack->capacity) {
        stack->capacity = MAX(2 * stack->capacity, 32);
        stack->calls = g_renew(struct open_call, stack->calls, stack->capacity);
    }
    if (label->id >= stack->opens_size) {
        uint32_t size = 2 * label->id + 1;
        stack->opens = g_renew(uint32_t, stack->opens, size);
        memset(stack->opens + stack->opens_size, 0, (size - stack->opens_size) * sizeof *stack->opens);
        stack->opens_size = size;
    }
    if (profile->functions->len < stack->opens_size)
        g_ptr_array_set_size(profile->functions, (gint)stack->opens_size);
    call_profile_stats(profile, label);
}

static OS_ALWAYS_INLINE struct function_stats *known_stats(const struct call_profile *profile,
                                                           const struct call_stack *stack, uint32_t id)
{
    return id < stack->opens_size ? profile->functions->pdata[id] : NULL;
}

/* Counts a call, or one piece of it. Either function's stats are NULL if its call is outside the window. A callee ends
 * first, so its caller's self time wraps below zero until that ends too. */
static OS_ALWAYS_INLINE void count_time(struct function_stats *stats, struct function_stats *caller, uint64_t ns,
                                        bool is_outermost)
{
    if (caller)
        caller->self_ns -= ns;
    if (stats) {
        stats->self_ns += ns;
        stats->total_ns += is_outermost ? ns : 0;
    }
}

static OS_ALWAYS_INLINE struct function_stats *innermost_stats(const struct call_stack *stack)
{
    return stack->depth > 0 ? stack->calls[stack->depth - 1].stats : NULL;
}

static OS_ALWAYS_INLINE void push(struct call_stack *stack, struct function_stats *stats, const struct span *span)
{
    struct open_call *call = &stack->calls[stack->depth++];
    call->stats = stats;
    call->start_ns = span->begin_ns;
    call->id = span->label->id;
    call->origin = (uint8_t)span->origin;
    call->has_samples = false;
    if (stats) {
        stats->calls += span->origin == ORIGIN_NEW;
        stack->opens[call->id]++;
    }
}

static OS_NOINLINE void begin_unusual(struct call_profile *profile, struct call_stack *stack, const struct span *span)
{
    if (!stack->is_wanted)
        return;
    make_room(profile, stack, span->label);
    if (span->origin == ORIGIN_SPLIT && stack->split && stack->split->len > 0) {
        struct open_call *call = &stack->calls[stack->depth++];
        *call = g_array_index(stack->split, struct open_call, stack->split->len - 1);
        g_array_set_size(stack->split, stack->split->len - 1);
        stack->opens[call->id] += call->stats != NULL;
        return;
    }
    bool is_counted = window_holds(profile->query->window, span->begin_ns);
    push(stack, is_counted ? profile->functions->pdata[span->label->id] : NULL, span);
}

/* This and `end` make only tail calls, which halves their cost. */
static void begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct call_profile *profile = context;
    struct call_stack *stack = &profile->stacks[thread->index];
    struct function_stats *stats = known_stats(profile, stack, span->label->id);
    if (G_UNLIKELY(!stats || stack->depth == stack->capacity || span->origin == ORIGIN_SPLIT))
        begin_unusual(profile, stack, span);
    else
        push(stack, window_holds(profile->query->window, span->begin_ns) ? stats : NULL, span);
}

static void add_to_call(struct open_call *call, const struct tally *tally)
{
    if (!call->has_samples)
        call->allocated = (struct tally){0};
    call->has_samples = true;
    tally_merge(&call->allocated, tally);
}

static void set_aside(struct call_stack *stack, const struct open_call *call)
{
    if (!stack->split)
        stack->split = g_array_new(FALSE, FALSE, sizeof *call);
    g_array_append_vals(stack->split, call, 1);
}

/* What is left to do for a call that has just been popped. */
static OS_NOINLINE void finish_unusual(struct call_profile *profile, const struct recorded_thread *thread,
                                       const struct span *span, uint64_t time_ns, enum span_end how)
{
    struct call_stack *stack = &profile->stacks[thread->index];
    struct open_call *call = &stack->calls[stack->depth];
    struct function_stats *stats = call->stats;
    if (G_UNLIKELY(how == SPAN_SPLIT)) {
        set_aside(stack, call);
        return;
    }
    if (call->has_samples && stack->depth > 0)
        add_to_call(call - 1, &call->allocated);
    if (!stats)
        return;
    if (call->has_samples && stack->opens[call->id] == 0)
        tally_merge(&stats->allocated, &call->allocated);
    if (call->origin == ORIGIN_INHERITED)
        return;
    durations_add(&stats->durations, time_ns - call->start_ns);
    profile->suspensions += how == SPAN_SUSPENDED;
    if (G_UNLIKELY(profile->on_call))
        profile->on_call(profile->context,
                         &(struct finished_call){span->label, thread, call->start_ns, time_ns - call->start_ns,
                                                 call->has_samples ? call->allocated : (struct tally){0}, how,
                                                 call->origin == ORIGIN_EXAMPLE});
}

static void end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how)
{
    struct call_profile *profile = context;
    struct call_stack *stack = &profile->stacks[thread->index];
    if (G_UNLIKELY(stack->depth == 0))
        return;
    struct open_call *call = &stack->calls[--stack->depth];
    struct function_stats *stats = call->stats;
    count_time(stats, innermost_stats(stack), time_ns - span->begin_ns, stats && --stack->opens[call->id] == 0);
    if (G_UNLIKELY(!stats || how != SPAN_RETURNED || call->has_samples || call->origin != ORIGIN_NEW ||
                   profile->on_call))
        finish_unusual(profile, thread, span, time_ns, how);
    else
        durations_add(&stats->durations, time_ns - call->start_ns);
}

static void allocate(void *context, struct sample *sample)
{
    struct call_profile *profile = context;
    struct call_stack *stack = &profile->stacks[sample->thread->index];
    struct tally tally = {0};
    if (!stack->is_wanted || !sample_is_new_heap_block(sample))
        return;
    tally_add(&tally, sample->size, sample->weight);
    bool is_in_window = window_holds(profile->query->window, sample->time_ns);
    if (is_in_window)
        tally_merge(&profile->allocated, &tally);
    bool may_be_dropped = profile->dropped_by_name.count && stack->depth == 0 && is_in_window;
    struct function_stats *caller = may_be_dropped ? call_profile_dropped_caller(profile, sample) : NULL;
    if (caller)
        tally_merge(&caller->allocated, &tally);
    if (stack->depth > 0)
        add_to_call(&stack->calls[stack->depth - 1], &tally);
}

static void end_thread(void *context, struct recorded_thread *thread)
{
    clear_stack(&((struct call_profile *)context)->stacks[thread->index]);
}

struct visitor call_profile_visitor(struct call_profile *profile)
{
    return (struct visitor){
        profile, .begin = begin, .end = end, .allocate = allocate, .end_thread = end_thread, .ignores_types = true};
}

static void take_whole_calls(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                             size_t count)
{
    struct call_profile *profile = context;
    struct call_stack *stack = &profile->stacks[thread->index];
    const struct whole_call *outside = calls->caller, *open = outside;
    struct function_stats *outside_stats = innermost_stats(stack);
    for (const struct whole_call *call = calls; stack->is_wanted && call < calls + count; open = call++) {
        for (; open != call->caller; open = open->caller)
            stack->opens[open->label->id]--;
        uint32_t id = call->label->id;
        if (G_UNLIKELY(!known_stats(profile, stack, id)))
            make_room(profile, stack, call->label);
        struct function_stats *stats = profile->functions->pdata[id];
        uint64_t duration = call->end_ns - call->begin_ns;
        stats->calls++;
        count_time(stats, open == outside ? outside_stats : profile->functions->pdata[open->label->id], duration,
                   stack->opens[id]++ == 0);
        durations_add(&stats->durations, duration);
    }
    for (; open != outside; open = open->caller)
        stack->opens[open->label->id]--;
}

struct visitor call_profile_fast_visitor(struct call_profile *profile)
{
    struct visitor visitor = call_profile_visitor(profile);
    visitor.whole_calls = profile->has_window || profile->on_call ? NULL : take_whole_calls;
    return visitor;
}

static int compare_totals(const void *first, const void *second)
{
    const struct function_stats *a = *(const struct function_stats *const *)first;
    const struct function_stats *b = *(const struct function_stats *const *)second;
    return a->total_ns != b->total_ns ? (a->total_ns > b->total_ns ? -1 : 1) : strcmp(a->name, b->name);
}

GPtrArray *call_profile_rows(const struct call_profile *profile)
{
    GPtrArray *rows = g_ptr_array_new();
    for (guint i = 0; i < profile->functions->len; i++) {
        struct function_stats *stats = profile->functions->pdata[i];
        if (stats && (stats->durations.count > 0 || stats->total_ns > 0))
            g_ptr_array_add(rows, stats);
    }
    g_ptr_array_sort(rows, compare_totals);
    return rows;
}
