/* Two passes: the first weighs the calls by duration, and the second writes those that fit. */
#include "analysis/export.h"

#include "analysis/histogram.h"
#include "analysis/lanes.h"
#include "analysis/sample_text.h"
#include "analysis/wording.h"
#include "format/spall_writer.h"

/* A begin is held back until something is written under it or it proves long enough. A kept call is never shorter
 * than its children, so the spans that must be written are always the bottom of the stack. */
struct thread_state {
    struct spall_lane *lane; /* NULL in the first pass, and for a thread that has none */
    bool shows_spans;
    uint32_t depth, capacity;
    uint32_t required_depth; /* of the spans that hold an allocation */
    uint32_t written_depth;
    struct span *spans;
};

struct timeline {
    struct thread_state *threads;
    struct sample_texts *texts;
    uint64_t parent_bytes, sample_bytes[ARGS_DETAILS];
    uint64_t optional_bytes[HISTOGRAM_BUCKETS];

    enum args_detail detail;
    uint32_t boundary;       /* calls in lower buckets are left out */
    int64_t boundary_budget; /* and those in this one once it is spent */
    uint64_t calls_left_out;
    uint64_t longest_left_out_ns;
};

static void weigh_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    (void)span;
    struct timeline *timeline = context;
    timeline->threads[thread->index].depth++;
}

static void weigh_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                      enum span_end how)
{
    (void)how;
    struct timeline *timeline = context;
    struct thread_state *state = &timeline->threads[thread->index];
    size_t size = spall_span_size(span->label->name, span->args);
    if (state->depth-- <= state->required_depth) {
        state->required_depth = state->depth;
        timeline->parent_bytes += size;
    } else {
        timeline->optional_bytes[histogram_bucket(time_ns - span->begin_ns)] += size;
    }
}

static void weigh_sample(void *context, struct sample *sample)
{
    struct timeline *timeline = context;
    struct thread_state *state = &timeline->threads[sample->thread->index];
    state->required_depth = state->depth;
    size_t lengths[ARGS_DETAILS];
    struct text name = sample_name(timeline->texts, sample);
    const char *args = sample_args(timeline->texts, sample, SPALL_MAX_TEXT, lengths);
    for (int detail = 0; detail < ARGS_DETAILS; detail++)
        timeline->sample_bytes[detail] += spall_span_size(name, (struct text){args, lengths[detail]});
}

static void choose_boundary(struct timeline *timeline, uint64_t limit, const struct lanes *lanes, guint thread_count)
{
    /* Names, and a buffer header for each thread and for each buffer that fills. */
    uint64_t overhead = SPALL_HEADER_SIZE + (uint64_t)thread_count * SPALL_BUFFER_HEADER_SIZE +
                        limit / (SPALL_BUFFER_SIZE / 2) * SPALL_BUFFER_HEADER_SIZE;
    for (guint i = 0; i < lanes->lanes->len; i++) {
        const struct lane *lane = &g_array_index(lanes->lanes, struct lane, i);
        overhead += 2 * (SPALL_BUFFER_HEADER_SIZE + 2) + strlen(lane->process_name) + strlen(lane->thread_name) + 64;
    }
    int64_t left = (int64_t)limit - (int64_t)overhead - (int64_t)timeline->parent_bytes;
    while (timeline->detail < WITH_FIGURES && (int64_t)timeline->sample_bytes[timeline->detail] > left)
        timeline->detail++;
    left -= (int64_t)timeline->sample_bytes[timeline->detail];
    for (uint32_t bucket = HISTOGRAM_BUCKETS; bucket-- > 0; left -= (int64_t)timeline->optional_bytes[bucket]) {
        if (timeline->optional_bytes[bucket] > 0 && (int64_t)timeline->optional_bytes[bucket] > left) {
            timeline->boundary = bucket;
            timeline->boundary_budget = left;
            return;
        }
    }
    timeline->boundary_budget = INT64_MAX;
}

static void write_held_begins(struct thread_state *state)
{
    for (; state->written_depth < state->depth; state->written_depth++) {
        const struct span *span = &state->spans[state->written_depth];
        spall_begin(state->lane, span->begin_ns, span->label->name, span->args);
    }
}

static void hold_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct thread_state *state = &((struct timeline *)context)->threads[thread->index];
    if (!state->shows_spans)
        return;
    if (G_UNLIKELY(state->depth == state->capacity)) {
        state->capacity = MAX(2 * state->capacity, 64);
        state->spans = g_renew(struct span, state->spans, state->capacity);
    }
    state->spans[state->depth++] = *span;
}

/* Keeping a call at the boundary keeps its held parents, which may be at the boundary too, so they are paid for. */
static bool spend_on_held(struct timeline *timeline, const struct thread_state *state)
{
    int64_t size = 0;
    for (uint32_t i = state->written_depth; i < state->depth && size <= timeline->boundary_budget; i++)
        size += (int64_t)spall_span_size(state->spans[i].label->name, state->spans[i].args);
    bool fits = size <= timeline->boundary_budget;
    timeline->boundary_budget = fits ? timeline->boundary_budget - size : -1;
    return fits;
}

static void write_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                      enum span_end how)
{
    (void)how;
    struct timeline *timeline = context;
    struct thread_state *state = &timeline->threads[thread->index];
    if (!state->shows_spans)
        return;
    if (state->written_depth < state->depth) {
        uint32_t bucket = histogram_bucket(time_ns - span->begin_ns);
        if (bucket < timeline->boundary || (bucket == timeline->boundary && !spend_on_held(timeline, state))) {
            timeline->calls_left_out += span->label->kind != LABEL_STALL;
            timeline->longest_left_out_ns = MAX(timeline->longest_left_out_ns, time_ns - span->begin_ns);
            state->depth--;
            return;
        }
        write_held_begins(state);
    }
    spall_end(state->lane, time_ns);
    state->written_depth = --state->depth;
}

static void write_sample(void *context, struct sample *sample)
{
    struct timeline *timeline = context;
    struct thread_state *state = &timeline->threads[sample->thread->index];
    if (!state->lane)
        return;
    write_held_begins(state);
    size_t lengths[ARGS_DETAILS];
    const char *args = sample_args(timeline->texts, sample, SPALL_MAX_TEXT, lengths);
    spall_begin(state->lane, sample->time_ns, sample_name(timeline->texts, sample),
                (struct text){args, lengths[timeline->detail]});
    spall_end(state->lane, sample->time_ns);
}

static void end_thread(void *context, const struct recorded_thread *thread)
{
    struct thread_state *state = &((struct timeline *)context)->threads[thread->index];
    if (state->lane)
        spall_lane_flush(state->lane);
    g_free(state->spans);
}

static void write_names(struct output *output, const struct lanes *lanes, bool is_abridged)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lanes->lanes->len; i++) {
        const struct lane *lane = &g_array_index(lanes->lanes, struct lane, i);
        spall_write_name(output, lane->pid, lane->tid, false, text_of(lane->thread_name));
    }
    for (guint i = 0; i < lanes->lanes->len; i++) {
        const struct lane *lane = &g_array_index(lanes->lanes, struct lane, i);
        /* The file may travel without the message. */
        g_autofree char *name = g_strconcat(lane->process_name, is_abridged ? " (shortest calls left out)" : "", NULL);
        if (g_hash_table_add(named, GUINT_TO_POINTER(lane->pid)))
            spall_write_name(output, lane->pid, lane->tid, true, text_of(name));
    }
}

static void tell_omissions(const struct export_job *job, const struct timeline *timeline, const struct lanes *lanes)
{
    struct words limit = words_for_bytes((double)job->max_spall_size);
    if (timeline->calls_left_out > 0)
        findings_add_warning(job->findings,
                             "to stay within %s (--max-spall-size), the timeline left out the %s shortest of %s calls, "
                             "none longer than %s; the capture has them all",
                             limit.text, words_for_count((double)timeline->calls_left_out).text,
                             words_for_count((double)job->capture->totals.calls).text,
                             words_for_duration((double)timeline->longest_left_out_ns).text);
    if (timeline->detail != WITH_STACK && job->capture->totals.samples > 0)
        findings_add_warning(
            job->findings, "the allocations alone would pass %s (--max-spall-size), so the timeline left out their %s",
            limit.text, timeline->detail == WITH_SITE ? "stacks" : "sites and stacks");
    if (job->output->size > job->max_spall_size)
        findings_add_warning(job->findings,
                             "the timeline is %s, over the limit of %s, because every allocation and its parents are "
                             "kept; a lower rate would shrink it",
                             words_for_bytes((double)job->output->size).text, limit.text);
    if (lanes->overflow_threads > 0)
        findings_add_warning(job->findings,
                             "the viewers take %d threads at once, so the timeline left out the calls of %u more; "
                             "their allocations share one row",
                             SPALL_MAX_LANES, lanes->overflow_threads);
    else if (lanes->are_shared)
        findings_add_note(job->findings, "the viewers take %d threads, so threads that never overlap share rows",
                          SPALL_MAX_LANES);
}

void export_spall(const struct export_job *job)
{
    struct capture *capture = job->capture;
    g_autofree struct timeline *timeline = g_new0(struct timeline, 1);
    g_autofree struct thread_state *threads = timeline->threads = g_new0(struct thread_state, capture->threads->len);
    timeline->texts = sample_texts_new();
    replay(capture, job->names,
           &(struct visitor){timeline, .begin = weigh_begin, .end = weigh_end, .allocate = weigh_sample});
    findings_gather(job->findings, capture, true);

    struct lanes lanes;
    lanes_assign(&lanes, capture, SPALL_MAX_LANES);
    choose_boundary(timeline, job->max_spall_size, &lanes, capture->threads->len);
    g_autofree struct spall_lane *rows = g_new(struct spall_lane, lanes.lanes->len);
    for (guint i = 0; i < lanes.lanes->len; i++) {
        const struct lane *lane = &g_array_index(lanes.lanes, struct lane, i);
        rows[i] = (struct spall_lane){.output = job->output, .pid = lane->pid, .tid = lane->tid};
    }
    for (guint i = 0; i < capture->threads->len; i++) {
        uint32_t lane = lanes.of_thread[i];
        if (lane != NO_LANE)
            threads[i] = (struct thread_state){.lane = &rows[lane], .shows_spans = lane != lanes.overflow};
    }

    spall_write_header(job->output);
    write_names(job->output, &lanes, timeline->boundary_budget != INT64_MAX);
    replay(capture, job->names,
           &(struct visitor){timeline, .begin = hold_begin, .end = write_end, .allocate = write_sample,
                             .end_thread = end_thread});
    tell_omissions(job, timeline, &lanes);
    lanes_clear(&lanes);
    sample_texts_free(timeline->texts);
}
