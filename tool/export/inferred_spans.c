#include "tool/export/inferred_spans.h"

struct level {
    const struct source_frame *frame;
    const struct location *location;
};

struct stall {
    struct span span;
    uint64_t end_ns;
};

struct inferred_thread {
    struct sample waiting;
    GArray *levels; /* of the waiting sample, outermost first; NULL while there is none */
    GArray *open;   /* of struct span */
    GArray *stalls; /* since the waiting sample */
};

struct inference {
    struct names *names;
    const struct timeline_visitor *next;
    struct inferred_thread *threads;
    struct pair_map labels; /* by function */
    GArray *spare_levels;
};

struct inference *inference_new(const struct capture *capture, struct names *names, const struct timeline_visitor *next)
{
    struct inference *inference = g_new(struct inference, 1);
    *inference = (struct inference){names, next, g_new0(struct inferred_thread, capture->threads->len),
                                    .spare_levels = g_array_new(FALSE, FALSE, sizeof(struct level))};
    return inference;
}

void inference_free(struct inference *inference)
{
    pair_map_clear(&inference->labels, NULL);
    g_array_unref(inference->spare_levels);
    g_free(inference->threads);
    g_free(inference);
}

static void list_levels(GArray *array, const struct stack_node *stack)
{
    guint count = 0;
    for (struct frame_cursor cursor = {stack, 0}; frame_cursor_next(&cursor);)
        count++;
    struct level *levels = (struct level *)(void *)g_array_set_size(array, count)->data;
    for (struct frame_cursor cursor = {stack, 0}; cursor.node;) {
        const struct location *location = cursor.node->location;
        levels[--count] = (struct level){frame_cursor_next(&cursor), location};
    }
}

/* Two samples can be in the same call only if the callers above it are at the same source line. */
static guint count_shared(const GArray *first, const GArray *second)
{
    guint shared = 0;
    while (shared < MIN(first->len, second->len)) {
        const struct level *a = &g_array_index(first, struct level, shared);
        const struct level *b = &g_array_index(second, struct level, shared);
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
                          const struct stall *stall)
{
    next->begin(next->context, thread, &stall->span);
    next->end(next->context, thread, &stall->span, stall->end_ns, SPAN_RETURNED);
}

/* Emits the waiting sample. Its `shared` outermost frames stay open, since the next sample has them too. */
static void pass_waiting_on(struct inference *inference, struct inferred_thread *state, guint shared)
{
    const struct timeline_visitor *next = inference->next;
    const struct recorded_thread *thread = state->waiting.thread;
    uint64_t time_ns = state->waiting.time_ns;
    while (state->open->len < shared) {
        const char *function = g_array_index(state->levels, struct level, state->open->len).frame->function;
        struct span span = {label_for(inference, function), text_of(""), time_ns, ORIGIN_NEW};
        g_array_append_val(state->open, span);
        next->begin(next->context, thread, &span);
    }
    next->mark(next->context, thread, &state->waiting);
    for (guint depth = state->open->len; depth > shared; depth--)
        next->end(next->context, thread, &g_array_index(state->open, struct span, depth - 1), time_ns, SPAN_RETURNED);
    g_array_set_size(state->open, shared);
    for (guint i = 0; i < state->stalls->len; i++)
        pass_stall_on(next, thread, &g_array_index(state->stalls, struct stall, i));
    g_array_set_size(state->stalls, 0);
}

void inference_add_sample(struct inference *inference, const struct sample *sample)
{
    struct inferred_thread *state = &inference->threads[sample->thread->index];
    if (!state->levels) {
        state->levels = g_array_new(FALSE, FALSE, sizeof(struct level));
        state->open = g_array_new(FALSE, FALSE, sizeof(struct span));
        state->stalls = g_array_new(FALSE, FALSE, sizeof(struct stall));
        list_levels(state->levels, sample->stack);
    } else if (sample->stack == state->waiting.stack) {
        pass_waiting_on(inference, state, state->levels->len);
    } else {
        GArray *levels = inference->spare_levels;
        list_levels(levels, sample->stack);
        pass_waiting_on(inference, state, count_shared(state->levels, levels));
        inference->spare_levels = state->levels;
        state->levels = levels;
    }
    state->waiting = *sample;
}

void inference_add_stall(struct inference *inference, const struct recorded_thread *thread, const struct span *stall,
                         uint64_t end_ns)
{
    struct inferred_thread *state = &inference->threads[thread->index];
    struct stall whole = {*stall, end_ns};
    if (state->levels)
        g_array_append_val(state->stalls, whole);
    else
        pass_stall_on(inference->next, thread, &whole);
}

void inference_finish_thread(struct inference *inference, const struct recorded_thread *thread)
{
    struct inferred_thread *state = &inference->threads[thread->index];
    if (!state->levels)
        return;
    pass_waiting_on(inference, state, 0);
    g_clear_pointer(&state->levels, g_array_unref);
    g_clear_pointer(&state->open, g_array_unref);
    g_clear_pointer(&state->stalls, g_array_unref);
}
