#include "tool/export/timeline.h"

#include "tool/capture/formatting.h"
#include "tool/export/inferred_spans.h"
#include "tool/export/merge.h"

static void ignore_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    (void)context, (void)thread, (void)span;
}

static void ignore_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                       enum span_end how)
{
    (void)context, (void)thread, (void)span, (void)time_ns, (void)how;
}

static void ignore_mark(void *context, const struct recorded_thread *thread, const struct sample *sample)
{
    (void)context, (void)thread, (void)sample;
}

static void ignore_end_thread(void *context, struct recorded_thread *thread)
{
    (void)context, (void)thread;
}

const struct timeline_visitor timeline_null_visitor = {NULL,        ignore_begin,      ignore_end,
                                                       ignore_mark, ignore_end_thread, NULL};

/* Spans that began before the window are held back until it is known that they reach it. */
struct clipped_thread {
    GArray *open; /* of struct span */
    uint32_t shown_depth;
    bool has_shown;
};

struct clipping {
    struct window window;
    const struct timeline_visitor *next;
    struct clipped_thread *threads;
    whole_calls_visit *next_whole_calls; /* or NULL */
};

static void show_open_spans(struct clipping *clipping, const struct recorded_thread *thread)
{
    struct clipped_thread *state = &clipping->threads[thread->index];
    for (; state->open && state->shown_depth < state->open->len; state->shown_depth++) {
        struct span *span = &g_array_index(state->open, struct span, state->shown_depth);
        span->begin_ns = MAX(span->begin_ns, clipping->window.from_ns);
        clipping->next->begin(clipping->next->context, thread, span);
    }
    state->has_shown = true;
}

static void clip_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct clipping *clipping = context;
    struct clipped_thread *state = &clipping->threads[thread->index];
    if (!state->open)
        state->open = g_array_new(FALSE, FALSE, sizeof *span);
    g_array_append_vals(state->open, span, 1);
}

static void clip_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                     enum span_end how)
{
    struct clipping *clipping = context;
    struct clipped_thread *state = &clipping->threads[thread->index];
    guint top = state->open->len - 1;
    if (time_ns >= clipping->window.from_ns && span->begin_ns <= clipping->window.to_ns) {
        show_open_spans(clipping, thread);
        clipping->next->end(clipping->next->context, thread, &g_array_index(state->open, struct span, top),
                            MIN(time_ns, clipping->window.to_ns), time_ns > clipping->window.to_ns ? SPAN_CUT : how);
        state->shown_depth = top;
    }
    g_array_set_size(state->open, top);
}

static struct span span_of(const struct whole_call *call)
{
    return (struct span){call->label, text_of(""), call->begin_ns, ORIGIN_NEW};
}

static void clip_one_by_one(struct clipping *clipping, const struct recorded_thread *thread,
                            const struct whole_call *calls, size_t count)
{
    const struct whole_call *outside = calls->caller, *open = outside;
    for (size_t i = 0; i <= count; i++) {
        for (; open != (i < count ? calls[i].caller : outside); open = open->caller) {
            struct span span = span_of(open);
            clip_end(clipping, thread, &span, open->end_ns, SPAN_RETURNED);
        }
        if (i < count) {
            struct span span = span_of(open = &calls[i]);
            clip_begin(clipping, thread, &span);
        }
    }
}

static void clip_whole_calls(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                             size_t count)
{
    struct clipping *clipping = context;
    const struct whole_call *last = &calls[count - 1];
    while (last->caller != calls->caller)
        last = last->caller;
    if (last->end_ns < clipping->window.from_ns || calls->begin_ns > clipping->window.to_ns)
        return;
    if (!clipping->next_whole_calls || calls->begin_ns < clipping->window.from_ns ||
        last->end_ns > clipping->window.to_ns) {
        clip_one_by_one(clipping, thread, calls, count);
        return;
    }
    show_open_spans(clipping, thread);
    clipping->next_whole_calls(clipping->next->context, thread, calls, count);
}

static void clip_mark(void *context, const struct recorded_thread *thread, const struct sample *sample)
{
    struct clipping *clipping = context;
    if (!window_holds(clipping->window, sample->time_ns))
        return;
    show_open_spans(clipping, thread);
    clipping->next->mark(clipping->next->context, thread, sample);
}

static void clip_end_thread(void *context, struct recorded_thread *thread)
{
    struct clipping *clipping = context;
    g_clear_pointer(&clipping->threads[thread->index].open, g_array_unref);
    thread->has_events = clipping->threads[thread->index].has_shown;
    clipping->next->end_thread(clipping->next->context, thread);
}

static void clip_heap(void *context, const struct recorded_thread *thread, const struct sample *sample, int direction,
                      uint64_t time_ns)
{
    const struct timeline_visitor *next = ((struct clipping *)context)->next;
    if (next->heap)
        next->heap(next->context, thread, sample, direction, time_ns);
}

struct player {
    const struct timeline *timeline;
    const struct timeline_visitor *visitor;
    struct inference *inference;
    bool *has_spans; /* by thread index */
    whole_calls_visit *whole_calls;
};

static void note_spans(struct player *player, const struct recorded_thread *thread)
{
    /* Spans in a process without CONDITION_HAS_SPANS mean that it was still running when its header was read. */
    if (G_UNLIKELY(!player->has_spans[thread->index]))
        inference_finish_thread(player->inference, thread);
    player->has_spans[thread->index] = true;
}

static void play_whole_calls(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                             size_t count)
{
    struct player *player = context;
    note_spans(player, thread);
    player->whole_calls(player->visitor->context, thread, calls, count);
}

static void play_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct player *player = context;
    if (G_UNLIKELY(span->label->kind == LABEL_STALL))
        return; /* play_end emits its begin and end together */
    note_spans(player, thread);
    player->visitor->begin(player->visitor->context, thread, span);
}

static void play_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                     enum span_end how)
{
    struct player *player = context;
    if (G_UNLIKELY(span->label->kind == LABEL_STALL))
        inference_add_stall(player->inference, thread, span, time_ns);
    else
        player->visitor->end(player->visitor->context, thread, span, time_ns, how);
}

static void play_wait(void *context, const struct recorded_thread *thread, const struct wait *wait)
{
    struct player *player = context;
    char name[64], args[64];
    g_snprintf(name, sizeof name, "[%s]", wait_causes_text(wait->causes));
    g_snprintf(args, sizeof args, "within=%s", format_duration((double)(wait->end_ns - wait->gap_ns)).text);
    struct span span = {names_span_label(player->timeline->names, LABEL_WAIT, text_of(name)), text_of(args),
                        wait->begin_ns, ORIGIN_NEW};
    note_spans(player, thread);
    player->visitor->begin(player->visitor->context, thread, &span);
    player->visitor->end(player->visitor->context, thread, &span, wait->end_ns, SPAN_RETURNED);
}

static bool is_untraced(const struct process *process)
{
    return process->file.status == PREAMBLE_VALID && !process->has_changed &&
           !(process->file.header.conditions & CONDITION_HAS_SPANS);
}

bool timeline_may_infer(const struct timeline *timeline)
{
    if (timeline->infers_spans && !timeline->merge)
        EACH_POINTER (struct recorded_thread, thread, timeline->capture->threads)
            if (is_untraced(thread->process))
                return true;
    return false;
}

static void play_allocation(void *context, struct sample *sample)
{
    struct player *player = context;
    const struct timeline *timeline = player->timeline;
    const struct recorded_thread *thread = sample->thread;
    bool infers = timeline->infers_spans && is_untraced(thread->process) && !player->has_spans[thread->index] &&
                  !(timeline->plain_threads && timeline->plain_threads[thread->index]);
    if (infers && !(sample->flags & SAMPLE_CARRIED))
        inference_add_sample(player->inference, sample);
    else if (!(sample->flags & SAMPLE_CARRIED))
        player->visitor->mark(player->visitor->context, thread, sample);
    if (player->visitor->heap)
        player->visitor->heap(player->visitor->context, thread, sample, 1, sample_arrival_ns(sample));
}

/* Each process has its own curve of live bytes. An heir that has recorded nothing has none. */
static void play_change(const struct player *player, const struct process *holder, const struct sample *sample,
                        int direction, uint64_t time_ns)
{
    const struct timeline_visitor *visitor = player->visitor;
    if (visitor->heap && holder->threads->len > 0)
        visitor->heap(visitor->context, holder == sample->thread->process ? sample->thread : holder->threads->pdata[0],
                      sample, direction, time_ns);
}

static void play_hand_over(void *context, struct sample *sample, const struct process *heir, uint64_t time_ns)
{
    play_change(context, sample->holder, sample, -1, time_ns);
    play_change(context, heir, sample, 1, time_ns);
}

static void play_free(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    (void)by;
    play_change(context, sample->holder, sample, -1, time_ns);
}

static void play_end_thread(void *context, struct recorded_thread *thread)
{
    struct player *player = context;
    inference_finish_thread(player->inference, thread);
    player->visitor->end_thread(player->visitor->context, thread);
}

GPtrArray *timeline_threads(const struct timeline *timeline)
{
    return timeline->merge ? merge_threads(timeline->merge) : timeline->capture->threads;
}

void timeline_play(const struct timeline *timeline, const struct timeline_visitor *visitor)
{
    timeline_play_in_runs(timeline, visitor, NULL);
}

void timeline_play_in_runs(const struct timeline *timeline, const struct timeline_visitor *visitor,
                           whole_calls_visit *whole_calls)
{
    g_autofree struct clipped_thread *threads = g_new0(struct clipped_thread, timeline_threads(timeline)->len);
    struct clipping clipping = {timeline->window, visitor, threads, whole_calls};
    const struct timeline_visitor clipper = {&clipping, clip_begin, clip_end, clip_mark, clip_end_thread, clip_heap};
    const bool has_counters = visitor->heap != NULL;
    if (!window_is_whole(timeline->window)) {
        visitor = &clipper;
        whole_calls = clip_whole_calls;
    }
    if (timeline->merge) {
        merge_play(timeline->merge, visitor);
        return;
    }
    g_autofree bool *has_spans = g_new0(bool, timeline->capture->threads->len);
    struct player player = {timeline, visitor, inference_new(timeline->capture, timeline->names, visitor), has_spans,
                            whole_calls};
    replay(timeline->capture, timeline->names,
           &(struct visitor){&player, play_begin, play_end, play_allocation, has_counters ? play_free : NULL,
                             .end_thread = play_end_thread, .whole_calls = whole_calls ? play_whole_calls : NULL,
                             .hand_over = has_counters ? play_hand_over : NULL,
                             .ignores_frees = timeline->ignores_frees,
                             .wait = timeline->shows_waits ? play_wait : NULL});
    inference_free(player.inference);
}
