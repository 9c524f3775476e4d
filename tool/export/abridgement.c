#include "tool/export/abridgement.h"

#include "format/histogram.h"

struct measured_thread {
    uint32_t depth;
    uint32_t required_depth; /* of the open spans that contain an allocation */
};

/* The bytes that each part of the timeline would take. */
struct timeline_sizes {
    struct sample_texts *texts;
    uint64_t parent_bytes, inferred_bytes, sample_bytes[ARGS_DETAILS];
    uint64_t optional_bytes[HISTOGRAM_BUCKETS]; /* by duration */
    struct measured_thread threads[];
};

static void measure_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    (void)span;
    struct timeline_sizes *sizes = context;
    sizes->threads[thread->index].depth++;
}

static void measure_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                        enum span_end how)
{
    (void)how;
    struct timeline_sizes *sizes = context;
    struct measured_thread *state = &sizes->threads[thread->index];
    size_t size = spall_span_size(span->label->name, span->args);
    if (state->depth-- <= state->required_depth) {
        state->required_depth = state->depth;
        *(span->label->kind == LABEL_INFERRED ? &sizes->inferred_bytes : &sizes->parent_bytes) += size;
    } else {
        sizes->optional_bytes[histogram_bucket(time_ns - span->begin_ns)] += size;
    }
}

static void measure_whole_calls(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                                size_t count)
{
    (void)thread;
    struct timeline_sizes *sizes = context;
    for (const struct whole_call *call = calls; call < calls + count; call++)
        sizes->optional_bytes[histogram_bucket(call->end_ns - call->begin_ns)] += whole_call_size(call);
}

static void measure_sample(void *context, const struct recorded_thread *thread, const struct sample *sample)
{
    struct timeline_sizes *sizes = context;
    struct measured_thread *state = &sizes->threads[thread->index];
    state->required_depth = state->depth;
    size_t lengths[ARGS_DETAILS];
    struct text name = sample_name(sizes->texts, sample);
    const char *args = sample_args(sizes->texts, sample, SPALL_MAX_TEXT, lengths);
    for (int detail = 0; detail < ARGS_DETAILS; detail++)
        sizes->sample_bytes[detail] += spall_span_size(name, (struct text){args, lengths[detail]});
}

struct timeline_sizes *timeline_sizes_measure(const struct timeline *timeline, struct sample_texts *texts)
{
    struct timeline_sizes *sizes =
        g_malloc0(sizeof *sizes + timeline_threads(timeline)->len * sizeof sizes->threads[0]);
    sizes->texts = texts;
    const struct timeline_visitor visitor = {sizes, measure_begin, measure_end, measure_sample,
                                             .end_thread = timeline_null_visitor.end_thread};
    timeline_play_in_runs(timeline, &visitor, measure_whole_calls);
    return sizes;
}

struct abridgement abridgement_for(const struct timeline_sizes *sizes, uint64_t limit, const struct lanes *lanes,
                                   guint thread_count)
{
    /* Names, and a buffer header for each thread and for each buffer that fills. */
    uint64_t overhead = SPALL_HEADER_SIZE + (uint64_t)thread_count * SPALL_BUFFER_HEADER_SIZE +
                        limit / (SPALL_BUFFER_SIZE / 2) * SPALL_BUFFER_HEADER_SIZE;
    for (guint i = 0; i < lanes->lanes->len; i++) {
        const struct lane *lane = &g_array_index(lanes->lanes, struct lane, i);
        overhead += 2 * (SPALL_BUFFER_HEADER_SIZE + 2) + strlen(lane->process_name) + strlen(lane->thread_name) + 64;
    }
    int64_t left = (int64_t)limit - (int64_t)overhead - (int64_t)sizes->parent_bytes;
    struct abridgement plan = {.detail = WITH_STACK};
    plan.drops_inferred =
        sizes->inferred_bytes > 0 && (int64_t)(sizes->sample_bytes[WITH_STACK] + sizes->inferred_bytes) > left;
    left -= plan.drops_inferred ? 0 : (int64_t)sizes->inferred_bytes;
    while (plan.detail < WITH_FIGURES && sizes->sample_bytes[plan.detail] > 0 &&
           (int64_t)sizes->sample_bytes[plan.detail] > left)
        plan.detail++;
    left -= (int64_t)sizes->sample_bytes[plan.detail];
    for (uint32_t bucket = HISTOGRAM_BUCKETS; bucket-- > 0; left -= (int64_t)sizes->optional_bytes[bucket]) {
        if (sizes->optional_bytes[bucket] > 0 && (int64_t)sizes->optional_bytes[bucket] > left) {
            plan.boundary_ns = histogram_floor(bucket);
            plan.safe_ns = bucket + 1 < HISTOGRAM_BUCKETS ? histogram_floor(bucket + 1) : UINT64_MAX;
            plan.boundary_budget = left;
            break;
        }
    }
    return plan;
}
