#include "tool/viewer/data/kept_spans.h"

#include "format/histogram.h"

static void clear_span(void *span)
{
    g_free(((struct kept_span *)span)->text);
}

static void begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    (void)span;
    ((struct kept_spans *)context)->threads[thread->index].depth++;
}

static GArray *level_of(struct kept_thread *thread, uint32_t depth)
{
    if (!thread->levels)
        thread->levels = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (thread->levels->len <= depth) {
        GArray *level = g_array_new(FALSE, FALSE, sizeof(struct kept_span));
        g_array_set_clear_func(level, clear_span);
        g_ptr_array_add(thread->levels, level);
    }
    return thread->levels->pdata[depth];
}

static void keep(struct kept_spans *spans, GArray *level, const struct label *label, struct kept_span span)
{
    if (label->id >= spans->labels->len)
        g_ptr_array_set_size(spans->labels, (gint)label->id + 1);
    if (label->id != OTHER_SPANS_ID)
        spans->labels->pdata[label->id] = (void *)label;
    span.label_id = label->id;
    g_array_append_val(level, span);
    if (++spans->count > spans->limit + spans->limit / 2)
        kept_spans_reduce(spans, spans->limit);
}

static bool is_wanted(struct kept_spans *spans, uint64_t begin_ns, uint64_t end_ns)
{
    bool is_in_window = end_ns >= spans->window.from_ns && begin_ns <= spans->window.to_ns;
    spans->seen += is_in_window;
    return is_in_window && end_ns - begin_ns >= spans->shortest_ns;
}

static void end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how)
{
    struct kept_spans *spans = context;
    struct kept_thread *state = &spans->threads[thread->index];
    state->depth--;
    if (!is_wanted(spans, span->begin_ns, time_ns))
        return;
    struct kept_span kept = {span->begin_ns, time_ns, .how = (uint8_t)how, .is_resumed = span->origin != ORIGIN_NEW};
    if (span->label->id == OTHER_SPANS_ID)
        kept.text = g_strdup_printf("%s\n%.*s", span->label->name.data, (int)span->args.length, span->args.data);
    else if (span->args.length > 0)
        kept.text = g_strndup(span->args.data, span->args.length);
    keep(spans, level_of(state, state->depth), span->label, kept);
}

static void take_whole_calls(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                             size_t count)
{
    struct kept_spans *spans = context;
    struct kept_thread *state = &spans->threads[thread->index];
    const struct whole_call *open = calls->caller; /* the innermost that is kept */
    uint32_t depth = state->depth;
    for (const struct whole_call *call = calls; call < calls + count; call++) {
        if (!is_wanted(spans, call->begin_ns, call->end_ns))
            continue;
        for (; open != call->caller; open = open->caller)
            depth--;
        keep(spans, level_of(state, depth++), call->label,
             (struct kept_span){call->begin_ns, call->end_ns, .how = SPAN_RETURNED});
        open = call;
    }
}

void kept_spans_gather(struct kept_spans *spans, const struct timeline *timeline, struct window window, uint64_t limit)
{
    guint thread_count = timeline_threads(timeline)->len;
    *spans = (struct kept_spans){g_new0(struct kept_thread, thread_count), thread_count, g_ptr_array_new(), window,
                                 .limit = limit};
    timeline_play_in_runs(timeline,
                          &(struct timeline_visitor){spans, begin, end, timeline_null_visitor.mark,
                                                     timeline_null_visitor.end_thread, NULL},
                          take_whole_calls);
    kept_spans_reduce(spans, limit);
}

static uint64_t shortest_that_fits(const struct kept_spans *spans, uint64_t limit)
{
    g_autofree uint64_t *counts = g_new0(uint64_t, HISTOGRAM_BUCKETS);
    for (const struct kept_thread *thread = spans->threads; thread < spans->threads + spans->thread_count; thread++) {
        for (guint depth = 0; thread->levels && depth < thread->levels->len; depth++) {
            const GArray *level = thread->levels->pdata[depth];
            for (guint i = 0; i < level->len; i++) {
                const struct kept_span *span = &g_array_index(level, struct kept_span, i);
                counts[histogram_bucket(span->end_ns - span->begin_ns)]++;
            }
        }
    }
    uint32_t bucket = 0;
    for (uint64_t left = spans->count; left > limit;)
        left -= counts[bucket++];
    return histogram_floor(bucket);
}

static void drop_short_spans(struct kept_spans *spans, GArray *level)
{
    guint kept = 0;
    for (guint i = 0; i < level->len; i++) {
        struct kept_span *span = &g_array_index(level, struct kept_span, i);
        if (span->end_ns - span->begin_ns < spans->shortest_ns)
            continue;
        /* Swapping leaves the dropped ones at the end, where the array frees their texts. */
        struct kept_span moved = *span;
        *span = g_array_index(level, struct kept_span, kept);
        g_array_index(level, struct kept_span, kept++) = moved;
    }
    spans->count -= level->len - kept;
    g_array_set_size(level, kept);
}

void kept_spans_reduce(struct kept_spans *spans, uint64_t limit)
{
    if (spans->count <= limit)
        return;
    spans->shortest_ns = shortest_that_fits(spans, limit);
    for (struct kept_thread *thread = spans->threads; thread < spans->threads + spans->thread_count; thread++) {
        if (!thread->levels)
            continue;
        EACH_POINTER (GArray, level, thread->levels)
            drop_short_spans(spans, level);
    }
}

void kept_spans_clear(struct kept_spans *spans)
{
    for (guint i = 0; i < spans->thread_count; i++)
        g_clear_pointer(&spans->threads[i].levels, g_ptr_array_unref);
    g_free(spans->threads);
    g_ptr_array_unref(spans->labels);
}
