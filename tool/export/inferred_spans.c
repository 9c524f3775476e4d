#include "tool/export/inferred_spans.h"

/* Over a longer gap, a function may well have returned and been called again. */
enum { MAX_GAP_NS = 1000000 };
enum { MAX_HELD_EVENTS = 4096 };

struct level {
    const struct source_frame *frame;
    const struct location *location;
};

/* A sample, or a stall. */
struct event {
    bool is_stall;
    struct sample sample;
    struct span stall;
    uint64_t stall_end_ns;
};

struct inferred_thread {
    struct sample waiting;
    GArray *levels;      /* of the waiting sample, outermost first; NULL until the first sample */
    GArray *whole;       /* the levels of the last whole backtrace, while `held` is not empty */
    guint root_count;    /* how many outer levels of the last whole backtrace are called only once */
    GArray *open;        /* of struct span */
    GArray *stalls;      /* of struct event, since the waiting sample */
    uint64_t stalled_ns; /* their sum */
    GArray *held;        /* of struct event: a backtrace that was cut short, and all up to the next whole one */
};

struct inference {
    struct names *names;
    const struct timeline_visitor *next;
    struct inferred_thread *threads;
    struct pair_map labels; /* by function */
    GArray *new_levels;
};

static GArray *new_levels(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct level));
}

struct inference *inference_new(const struct capture *capture, struct names *names, const struct timeline_visitor *next)
{
    struct inference *inference = g_new(struct inference, 1);
    *inference = (struct inference){names, next, g_new0(struct inferred_thread, capture->threads->len),
                                    .new_levels = new_levels()};
    return inference;
}

void inference_free(struct inference *inference)
{
    pair_map_clear(&inference->labels, NULL);
    g_array_unref(inference->new_levels);
    g_free(inference->threads);
    g_free(inference);
}

static bool is_cut_short(const struct sample *sample)
{
    return sample->flags & (SAMPLE_STACK_TOO_DEEP | SAMPLE_STACK_BROKEN);
}

static const struct level *level_at(const GArray *levels, guint index)
{
    return &g_array_index(levels, struct level, index);
}

/* Of the frames inside `outer`, which is a caller of `stack`, or NULL for all. */
static guint count_levels(const struct stack_node *stack, const struct stack_node *outer)
{
    guint count = 0;
    for (uint32_t frames; stack != outer; stack = stack->caller, count += frames)
        location_frames(stack->location, &frames);
    return count;
}

static void list_levels(GArray *array, const struct stack_node *stack, const struct stack_node *outer)
{
    guint count = count_levels(stack, outer);
    struct level *levels = (struct level *)(void *)g_array_set_size(array, count)->data;
    for (struct frame_cursor cursor = {stack, 0}; cursor.node != outer;) {
        const struct location *location = cursor.node->location;
        levels[--count] = (struct level){frame_cursor_next(&cursor), location};
    }
}

/* A thread's entry point, the frames of libc that follow, and then `main` or the thread's own function. */
static guint count_roots(const GArray *levels)
{
    guint count = MIN(levels->len, 2);
    while (count < levels->len && level_at(levels, count)->location->binary == level_at(levels, 1)->location->binary)
        count++;
    return MIN(count + 1, levels->len);
}

/* Two samples can be in the same call only if the callers above it are at the same source line. `second` lacks the
 * `common` outer levels, which are those of `first`. */
static guint count_shared(const GArray *first, const GArray *second, guint common)
{
    guint shared = common;
    while (shared < MIN(first->len, common + second->len)) {
        const struct level *a = level_at(first, shared);
        const struct level *b = level_at(second, shared - common);
        if (a->frame->function != b->frame->function)
            break;
        shared++;
        if (a->frame->line ? a->frame->line != b->frame->line : a->location != b->location)
            break;
    }
    return shared;
}

static const struct label *label_for(struct inference *inference, const char *function)
{
    const struct label *label = pair_map_get(&inference->labels, (uintptr_t)function, 0);
    if (!label) {
        g_autofree char *name = g_strconcat("~", function, NULL);
        label = names_span_label(inference->names, LABEL_INFERRED, text_of(name));
        pair_map_put(&inference->labels, (uintptr_t)function, 0, (void *)label);
    }
    return label;
}

static void pass_stall_on(const struct timeline_visitor *next, const struct recorded_thread *thread,
                          const struct event *event)
{
    next->begin(next->context, thread, &event->stall);
    next->end(next->context, thread, &event->stall, event->stall_end_ns, SPAN_RETURNED);
}

/* Emits the waiting sample. Its `shared` outermost frames stay open, since the next sample has them too. */
static void pass_waiting_on(struct inference *inference, struct inferred_thread *state, guint shared)
{
    const struct timeline_visitor *next = inference->next;
    const struct recorded_thread *thread = state->waiting.thread;
    if (!thread)
        return;
    uint64_t time_ns = state->waiting.time_ns;
    while (state->open->len < shared) {
        const char *function = level_at(state->levels, state->open->len)->frame->function;
        struct span span = {label_for(inference, function), text_of(""), time_ns, ORIGIN_NEW};
        g_array_append_val(state->open, span);
        next->begin(next->context, thread, &span);
    }
    next->mark(next->context, thread, &state->waiting);
    for (guint depth = state->open->len; depth > shared; depth--)
        next->end(next->context, thread, &g_array_index(state->open, struct span, depth - 1), time_ns, SPAN_RETURNED);
    if (state->open->len > shared)
        g_array_set_size(state->open, shared);
    if (state->stalls->len == 0)
        return;
    for (guint i = 0; i < state->stalls->len; i++)
        pass_stall_on(next, thread, &g_array_index(state->stalls, struct event, i));
    g_array_set_size(state->stalls, 0);
    state->stalled_ns = 0;
}

/* Makes `sample` the waiting one. It has the `common` outer levels of the last, and its others are in `new_levels`. */
static void advance(struct inference *inference, struct inferred_thread *state, const struct sample *sample,
                    guint common)
{
    const GArray *levels = inference->new_levels;
    guint shared = count_shared(state->levels, levels, common);
    if (sample->time_ns > state->waiting.time_ns + state->stalled_ns + MAX_GAP_NS)
        shared = MIN(shared, state->root_count);
    pass_waiting_on(inference, state, shared);
    if (levels->len > 0 || common < state->levels->len)
        g_array_append_vals(g_array_set_size(state->levels, common), levels->data, levels->len);
    state->waiting = *sample;
}

static void add_stall(struct inference *inference, struct inferred_thread *state, const struct recorded_thread *thread,
                      const struct event *event)
{
    if (!state->waiting.thread) {
        pass_stall_on(inference->next, thread, event);
        return;
    }
    g_array_append_vals(state->stalls, event, 1);
    state->stalled_ns += event->stall_end_ns - event->stall.begin_ns;
}

/* The backtraces that were cut short are taken to lie inside the `shared` outer levels of the last whole one. */
static void release_held(struct inference *inference, struct inferred_thread *state, guint shared)
{
    const struct recorded_thread *thread = g_array_index(state->held, struct event, 0).sample.thread;
    state->root_count = MIN(state->root_count, shared);
    for (guint i = 0; i < state->held->len; i++) {
        const struct event *event = &g_array_index(state->held, struct event, i);
        if (event->is_stall) {
            add_stall(inference, state, thread, event);
            continue;
        }
        GArray *levels = inference->new_levels;
        list_levels(levels, event->sample.stack, NULL);
        const char *outermost = levels->len ? level_at(levels, 0)->frame->function : NULL;
        guint missing = 0;
        while (missing < shared && level_at(state->whole, missing)->frame->function != outermost)
            missing++;
        g_array_prepend_vals(levels, state->whole->data, missing);
        advance(inference, state, &event->sample, 0);
    }
    g_array_set_size(state->held, 0);
}

static void hold(struct inference *inference, struct inferred_thread *state, const struct event *event)
{
    if (state->held->len == 0 && !is_cut_short(&state->waiting))
        g_array_append_vals(g_array_set_size(state->whole, 0), state->levels->data, state->levels->len);
    g_array_append_vals(state->held, event, 1);
    if (state->held->len == MAX_HELD_EVENTS)
        release_held(inference, state, state->root_count);
}

void inference_add_sample(struct inference *inference, const struct sample *sample)
{
    struct inferred_thread *state = &inference->threads[sample->thread->index];
    if (!state->levels)
        *state = (struct inferred_thread){.levels = new_levels(),
                                          .whole = new_levels(),
                                          .open = g_array_new(FALSE, FALSE, sizeof(struct span)),
                                          .stalls = g_array_new(FALSE, FALSE, sizeof(struct event)),
                                          .held = g_array_new(FALSE, FALSE, sizeof(struct event))};
    if (is_cut_short(sample)) {
        hold(inference, state, &(struct event){.sample = *sample});
        return;
    }
    if (state->held->len > 0) {
        list_levels(inference->new_levels, sample->stack, NULL);
        release_held(inference, state, count_shared(state->whole, inference->new_levels, 0));
    }
    /* Successive stacks mostly differ in only a few inner frames. */
    const struct stack_node *last = is_cut_short(&state->waiting) ? NULL : state->waiting.stack;
    const struct stack_node *outer = stack_common_part(sample->stack, last);
    guint common = outer ? state->levels->len - count_levels(last, outer) : 0;
    list_levels(inference->new_levels, sample->stack, outer);
    advance(inference, state, sample, common);
    if (common <= state->root_count)
        state->root_count = count_roots(state->levels);
}

void inference_add_stall(struct inference *inference, const struct recorded_thread *thread, const struct span *stall,
                         uint64_t end_ns)
{
    struct inferred_thread *state = &inference->threads[thread->index];
    struct event event = {true, .stall = *stall, .stall_end_ns = end_ns};
    if (state->held && state->held->len > 0)
        hold(inference, state, &event);
    else
        add_stall(inference, state, thread, &event);
}

void inference_finish_thread(struct inference *inference, const struct recorded_thread *thread)
{
    struct inferred_thread *state = &inference->threads[thread->index];
    if (!state->levels)
        return;
    if (state->held->len > 0)
        release_held(inference, state, state->root_count);
    pass_waiting_on(inference, state, 0);
    GArray *arrays[] = {state->levels, state->whole, state->open, state->stalls, state->held};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    *state = (struct inferred_thread){0};
}
