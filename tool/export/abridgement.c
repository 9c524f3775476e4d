#include "tool/export/abridgement.h"

#include "tool/report/histogram.h"

struct weighed_thread {
    uint32_t depth;
    uint32_t required_depth; /* of the spans that hold an allocation */
};

/* The bytes that each part of the timeline would take. */
struct weights {
    struct sample_texts *texts;
    uint64_t parent_bytes, inferred_bytes, sample_bytes[ARGS_DETAILS];
    uint64_t optional_bytes[HISTOGRAM_BUCKETS]; /* by duration */
    struct weighed_thread threads[];
};

static void weigh_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    (void)span;
    struct weights *weights = context;
    weights->threads[thread->index].depth++;
}

static void weigh_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                      enum span_end how)
{
    (void)how;
    struct weights *weights = context;
    struct weighed_thread *state = &weights->threads[thread->index];
    size_t size = spall_span_size(span->label->name, span->args);
    if (state->depth-- <= state->required_depth) {
        state->required_depth = state->depth;
        *(span->label->kind == LABEL_INFERRED ? &weights->inferred_bytes : &weights->parent_bytes) += size;
    } else {
        weights->optional_bytes[histogram_bucket(time_ns - span->begin_ns)] += size;
    }
}

static void weigh_whole_calls(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                              size_t count)
{
    (void)thread;
    struct weights *weights = context;
    for (const struct whole_call *call = calls; call < calls + count; call++)
        weights->optional_bytes[histogram_bucket(call->end_ns - call->begin_ns)] += whole_call_size(call);
}

static void weigh_sample(void *context, const struct recorded_thread *thread, const struct sample *sample)
{
    struct weights *weights = context;
    struct weighed_thread *state = &weights->threads[thread->index];
    state->required_depth = state->depth;
    size_t lengths[ARGS_DETAILS];
    struct text name = sample_name(weights->texts, sample);
    const char *args = sample_args(weights->texts, sample, SPALL_MAX_TEXT, lengths);
    for (int detail = 0; detail < ARGS_DETAILS; detail++)
        weights->sample_bytes[detail] += spall_span_size(name, (struct text){args, lengths[detail]});
}

struct weights *weights_of(const struct timeline *timeline, struct sample_texts *texts)
{
    struct weights *weights = g_malloc0(sizeof *weights + timeline_threads(timeline)->len * sizeof weights->threads[0]);
    weights->texts = texts;
    const struct timeline_visitor visitor = {weights, weigh_begin, weigh_end, weigh_sample,
                                             .end_thread = timeline_ignorer.end_thread};
    timeline_play_in_runs(timeline, &visitor, weigh_whole_calls);
    return weights;
}

struct abridgement abridgement_for(const struct weights *weights, uint64_t limit, const struct lanes *lanes,
                                   guint thread_count)
{
    /* Names, and a buffer header for each thread and for each buffer that fills. */
    uint64_t overhead = SPALL_HEADER_SIZE + (uint64_t)thread_count * SPALL_BUFFER_HEADER_SIZE +
                        limit / (SPALL_BUFFER_SIZE / 2) * SPALL_BUFFER_HEADER_SIZE;
    for (guint i = 0; i < lanes->lanes->len; i++) {
        const struct lane *lane = &g_array_index(lanes->lanes, struct lane, i);
        overhead += 2 * (SPALL_BUFFER_HEADER_SIZE + 2) + strlen(lane->process_name) + strlen(lane->thread_name) + 64;
    }
    int64_t left = (int64_t)limit - (int64_t)overhead - (int64_t)weights->parent_bytes;
    struct abridgement plan = {.detail = WITH_STACK};
    plan.drops_inferred =
        weights->inferred_bytes > 0 && (int64_t)(weights->sample_bytes[WITH_STACK] + weights->inferred_bytes) > left;
    left -= plan.drops_inferred ? 0 : (int64_t)weights->inferred_bytes;
    while (plan.detail < WITH_FIGURES && weights->sample_bytes[plan.detail] > 0 &&
           (int64_t)weights->sample_bytes[plan.detail] > left)
        plan.detail++;
    left -= (int64_t)weights->sample_bytes[plan.detail];
    for (uint32_t bucket = HISTOGRAM_BUCKETS; bucket-- > 0; left -= (int64_t)weights->optional_bytes[bucket]) {
        if (weights->optional_bytes[bucket] > 0 && (int64_t)weights->optional_bytes[bucket] > left) {
            plan.boundary_ns = histogram_floor(bucket);
            plan.safe_ns = bucket + 1 < HISTOGRAM_BUCKETS ? histogram_floor(bucket + 1) : UINT64_MAX;
            plan.boundary_budget = left;
            break;
        }
    }
    return plan;
}
