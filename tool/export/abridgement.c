#include "tool/export/abridgement.h"

#include "format/histogram.h"

/* A sample takes about this many times more bytes on the timeline than in the capture. */
enum { MARK_GROWTH = 32 };
/* When marks are thinned, the longest calls get up to one part in this many of the room. */
enum { CALLS_SHARE = 4 };

/* A mark's rank is the histogram bucket of its priority, which is never 0. */
struct measured_thread {
    uint32_t depth, capacity;
    uint32_t *top_ranks; /* for each open span, the highest rank of a mark inside it, or 0 */
};

/* The bytes that each part of the timeline would take. A parent is a span that contains a mark. */
struct timeline_sizes {
    struct timeline timeline; /* as it was played */
    bool wants_inferred;
    struct sample_texts *texts;
    struct priority_sampler sampler;
    struct measured_thread *threads;
    uint64_t mark_bytes, inferred_bytes;
    uint64_t optional_bytes[HISTOGRAM_BUCKETS], parent_bytes[HISTOGRAM_BUCKETS]; /* by duration */
    uint64_t thinned_bytes[HISTOGRAM_BUCKETS]; /* by rank: marks with the longest weights, and their parents */
};

static void measure_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    (void)span;
    struct measured_thread *state = &((struct timeline_sizes *)context)->threads[thread->index];
    if (G_UNLIKELY(state->depth == state->capacity)) {
        state->capacity = MAX(2 * state->capacity, 64);
        state->top_ranks = g_renew(uint32_t, state->top_ranks, state->capacity);
    }
    state->top_ranks[state->depth++] = 0;
}

static void note_rank(struct measured_thread *state, uint32_t rank)
{
    if (state->depth > 0)
        state->top_ranks[state->depth - 1] = MAX(state->top_ranks[state->depth - 1], rank);
}

static void measure_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                        enum span_end how)
{
    (void)how;
    struct timeline_sizes *sizes = context;
    struct measured_thread *state = &sizes->threads[thread->index];
    size_t size = spall_span_size(span->label->name, span->args);
    uint32_t rank = state->top_ranks[--state->depth];
    note_rank(state, rank);
    if (rank == 0) {
        sizes->optional_bytes[histogram_bucket(time_ns - span->begin_ns)] += size;
    } else if (span->label->kind == LABEL_INFERRED) {
        sizes->inferred_bytes += size;
    } else {
        sizes->parent_bytes[histogram_bucket(time_ns - span->begin_ns)] += size;
        sizes->thinned_bytes[rank] += size;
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

static void measure_mark(void *context, const struct recorded_thread *thread, const struct sample *sample)
{
    struct timeline_sizes *sizes = context;
    uint32_t rank = histogram_bucket(priority_sampler_next(&sizes->sampler, sample).value);
    note_rank(&sizes->threads[thread->index], rank);
    struct sample_lengths lengths = sample_lengths(sizes->texts, sample);
    size_t size = SPALL_BEGIN_SIZE + MIN(lengths.name, SPALL_MAX_TEXT) + SPALL_END_SIZE;
    sizes->mark_bytes += size + MIN(lengths.args_without_weight + lengths.weight, SPALL_MAX_TEXT);
    sizes->thinned_bytes[rank] += size + MIN(lengths.args_without_weight + MAX_WEIGHT_LENGTH, SPALL_MAX_TEXT);
}

static void measure_end_thread(void *context, struct recorded_thread *thread)
{
    g_clear_pointer(&((struct timeline_sizes *)context)->threads[thread->index].top_ranks, g_free);
}

static struct priority_sampler sampler_for(const struct timeline *timeline)
{
    const GPtrArray *processes = timeline->capture ? timeline->capture->processes : NULL;
    const struct process *first = processes && processes->len > 0 ? processes->pdata[0] : NULL;
    return priority_sampler_new(first ? first->file.header.seed : 0);
}

static void measure(struct timeline_sizes *sizes, bool infers_spans)
{
    size_t kept = offsetof(struct timeline_sizes, sampler);
    memset((char *)sizes + kept, 0, sizeof *sizes - kept);
    sizes->timeline.infers_spans = infers_spans;
    sizes->sampler = sampler_for(&sizes->timeline);
    sizes->threads = g_new0(struct measured_thread, timeline_threads(&sizes->timeline)->len);
    const struct timeline_visitor visitor = {sizes, measure_begin, measure_end, measure_mark, measure_end_thread, NULL};
    timeline_play_in_runs(&sizes->timeline, &visitor, measure_whole_calls);
    g_clear_pointer(&sizes->threads, g_free);
}

struct timeline_sizes *timeline_sizes_measure(const struct timeline *timeline, struct sample_texts *texts,
                                              uint64_t limit)
{
    struct timeline_sizes *sizes = g_new(struct timeline_sizes, 1);
    sizes->timeline = *timeline;
    sizes->wants_inferred = timeline_may_infer(timeline);
    sizes->texts = texts;
    /* Inferring spans is slow, so wait with it if there will probably be no room for them. */
    measure(sizes, sizes->wants_inferred &&
                       (timeline->capture->size < limit / MARK_GROWTH || !window_is_whole(timeline->window)));
    return sizes;
}

static uint64_t sum_of(const uint64_t histogram[HISTOGRAM_BUCKETS])
{
    uint64_t sum = 0;
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        sum += histogram[bucket];
    return sum;
}

static uint64_t bytes_of_marks_and_parents(const struct timeline_sizes *sizes)
{
    return sizes->mark_bytes + sum_of(sizes->parent_bytes);
}

uint64_t timeline_sizes_total(const struct timeline_sizes *sizes)
{
    return bytes_of_marks_and_parents(sizes) + sizes->inferred_bytes + sum_of(sizes->optional_bytes);
}

/* Takes whole buckets out of `room`, from the highest down. Returns the lowest that was taken. */
static uint32_t take_highest(const uint64_t histogram[HISTOGRAM_BUCKETS], uint64_t *room)
{
    uint32_t lowest = HISTOGRAM_BUCKETS;
    while (lowest > 0 && histogram[lowest - 1] <= *room)
        *room -= histogram[--lowest];
    return lowest;
}

static void plan_calls(struct abridgement *plan, const uint64_t bytes_by_duration[HISTOGRAM_BUCKETS], uint64_t room)
{
    uint32_t lowest = take_highest(bytes_by_duration, &room);
    if (lowest == 0)
        return;
    plan->boundary_ns = histogram_floor(lowest - 1);
    plan->safe_ns = lowest < HISTOGRAM_BUCKETS ? histogram_floor(lowest) : UINT64_MAX;
    plan->boundary_budget = (int64_t)room;
}

/* A parent whose marks all go is kept or left out by its duration, like any other call. So room is set aside for it
 * both ways. */
static void plan_thinning(struct abridgement *plan, const struct timeline_sizes *sizes, uint64_t room)
{
    g_autofree uint64_t *calls = g_memdup2(sizes->optional_bytes, sizeof sizes->optional_bytes);
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        calls[bucket] += sizes->parent_bytes[bucket];
    uint64_t call_bytes = sum_of(calls), reserved = MIN(call_bytes, room / CALLS_SHARE);
    room -= reserved;
    plan->threshold = histogram_floor(take_highest(sizes->thinned_bytes, &room));
    plan_calls(plan, calls, room + reserved);
}

struct abridgement abridgement_for(struct timeline_sizes *sizes, uint64_t room)
{
    uint64_t required = bytes_of_marks_and_parents(sizes);
    bool thins = required > room;
    if (!thins && sizes->wants_inferred && !sizes->timeline.infers_spans)
        measure(sizes, true);
    struct abridgement plan = {.sampler = sampler_for(&sizes->timeline),
                               .bytes_for_all_marks = required + sizes->inferred_bytes};
    plan.drops_inferred = sizes->timeline.infers_spans ? sizes->inferred_bytes > 0 && plan.bytes_for_all_marks > room
                                                       : sizes->wants_inferred;
    if (!thins) {
        plan_calls(&plan, sizes->optional_bytes, room - (plan.drops_inferred ? required : plan.bytes_for_all_marks));
        return plan;
    }
    /* Inference delays marks, so with it the threads' marks drew their priorities in another order. */
    if (sizes->timeline.infers_spans)
        measure(sizes, false);
    plan_thinning(&plan, sizes, room);
    return plan;
}
