/* Writes a .spall timeline in two passes. The first measures the bytes that the calls of each duration would take, and
 * the second writes the calls that fit. */
#include "tool/export/export.h"

#include "tool/capture/formatting.h"
#include "tool/export/abridgement.h"
#include "tool/export/spall_writer.h"

/* A begin is held back until something inside the span is written, or the span proves long enough to keep. A call is
 * never shorter than its callees, so the written spans are always the outermost ones on the stack. */
struct thread_state {
    struct spall_lane *lane; /* NULL for a thread that has none */
    bool shows_spans;
    uint32_t depth, capacity;
    uint32_t written_depth;
    struct span *spans;
};

struct layout {
    struct thread_state *threads;
    struct sample_texts *texts;
    struct abridgement plan;
    uint64_t calls_left_out;
    uint64_t longest_left_out_ns;
};

static void write_held_begins(struct thread_state *state)
{
    for (; state->written_depth < state->depth; state->written_depth++) {
        const struct span *span = &state->spans[state->written_depth];
        spall_begin(state->lane, span->begin_ns, span->label->name, span->args);
    }
}

static void hold_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct thread_state *state = &((struct layout *)context)->threads[thread->index];
    if (!state->shows_spans)
        return;
    if (G_UNLIKELY(state->depth == state->capacity)) {
        state->capacity = MAX(2 * state->capacity, 64);
        state->spans = g_renew(struct span, state->spans, state->capacity);
    }
    state->spans[state->depth++] = *span;
}

/* Keeping a call of boundary length also keeps its held callers, which may be of boundary length too. So charge the
 * budget for them as well. */
static inline bool spend_with_held(struct layout *layout, const struct thread_state *state, int64_t size)
{
    for (uint32_t i = state->written_depth; i < state->depth && size <= layout->plan.boundary_budget; i++)
        size += (int64_t)spall_span_size(state->spans[i].label->name, state->spans[i].args);
    bool fits = size <= layout->plan.boundary_budget;
    layout->plan.boundary_budget = fits ? layout->plan.boundary_budget - size : -1;
    return fits;
}

static void write_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                      enum span_end how)
{
    (void)how;
    struct layout *layout = context;
    struct thread_state *state = &layout->threads[thread->index];
    if (!state->shows_spans)
        return;
    if (state->written_depth < state->depth) {
        uint64_t duration = time_ns - span->begin_ns;
        if (duration < layout->plan.safe_ns &&
            (duration < layout->plan.boundary_ns || !spend_with_held(layout, state, 0))) {
            layout->calls_left_out += span->label->kind != LABEL_STALL;
            layout->longest_left_out_ns = MAX(layout->longest_left_out_ns, duration);
            state->depth--;
            return;
        }
        write_held_begins(state);
    }
    spall_end(state->lane, time_ns);
    state->written_depth = --state->depth;
}

static void write_whole_calls(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                              size_t count)
{
    struct layout *layout = context;
    struct thread_state *state = &layout->threads[thread->index];
    if (!state->shows_spans)
        return;
    const uint64_t boundary_ns = layout->plan.boundary_ns, safe_ns = layout->plan.safe_ns;
    const struct whole_call *outside = calls->caller, *open = outside;
    uint64_t left_out = 0, longest_ns = layout->longest_left_out_ns;
    struct spall_appender appender = spall_appender_take(state->lane);
    for (const struct whole_call *call = calls; call < calls + count; call++) {
        /* The callees of an omitted call are omitted too: they cannot be longer, and the budget never grows. */
        uint64_t duration = call->end_ns - call->begin_ns;
        if (duration < safe_ns &&
            (duration < boundary_ns || !spend_with_held(layout, state, (int64_t)whole_call_size(call)))) {
            left_out++;
            longest_ns = MAX(longest_ns, duration);
            continue;
        }
        if (G_UNLIKELY(state->written_depth < state->depth)) {
            spall_appender_return(state->lane, appender);
            write_held_begins(state);
            appender = spall_appender_take(state->lane);
        }
        for (; open != call->caller; open = open->caller)
            spall_appender_end(state->lane, &appender, open->end_ns);
        spall_appender_begin(state->lane, &appender, call->begin_ns, call->label->name);
        open = call;
    }
    for (; open != outside; open = open->caller)
        spall_appender_end(state->lane, &appender, open->end_ns);
    spall_appender_return(state->lane, appender);
    layout->calls_left_out += left_out;
    layout->longest_left_out_ns = longest_ns;
}

static void write_sample(void *context, const struct recorded_thread *thread, const struct sample *sample)
{
    struct layout *layout = context;
    struct thread_state *state = &layout->threads[thread->index];
    if (!state->lane)
        return;
    write_held_begins(state);
    size_t lengths[ARGS_DETAILS];
    const char *args = sample_args(layout->texts, sample, SPALL_MAX_TEXT, lengths);
    spall_begin(state->lane, sample->time_ns, sample_name(layout->texts, sample),
                (struct text){args, lengths[layout->plan.detail]});
    spall_end(state->lane, sample->time_ns);
}

static void end_thread(void *context, struct recorded_thread *thread)
{
    struct thread_state *state = &((struct layout *)context)->threads[thread->index];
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
        /* Say so in the file too, since it may be shared without the warning. */
        g_autofree char *name = g_strconcat(lane->process_name, is_abridged ? " (shortest calls left out)" : "", NULL);
        if (g_hash_table_add(named, GUINT_TO_POINTER(lane->pid)))
            spall_write_name(output, lane->pid, lane->tid, true, text_of(name));
    }
}

static void add_diagnostics(const struct export_job *job, const struct layout *layout, const struct lanes *lanes)
{
    struct formatted limit = format_bytes((double)job->max_spall_size);
    if (layout->calls_left_out > 0)
        diagnostics_add_warning(job->diagnostics,
                                "to stay within %s (--max-spall-size), the timeline left out the %s shortest calls, "
                                "none longer than %s; --from and --to show a part in full",
                                limit.text, format_count((double)layout->calls_left_out).text,
                                format_duration((double)layout->longest_left_out_ns).text);
    if (layout->plan.drops_inferred)
        diagnostics_add_warning(job->diagnostics,
                                "to stay within %s (--max-spall-size), the timeline left out the inferred spans",
                                limit.text);
    if (layout->plan.detail != WITH_STACK)
        diagnostics_add_warning(
            job->diagnostics,
            "the allocations alone would exceed %s (--max-spall-size), so the timeline left out their %s", limit.text,
            layout->plan.detail == WITH_SITE ? "stacks" : "sites and stacks");
    if (job->output->size > job->max_spall_size)
        diagnostics_add_warning(
            job->diagnostics,
            "the timeline is %s, over the limit of %s, because every allocation and its parents are "
            "kept; a lower rate would shrink it",
            format_bytes((double)job->output->size).text, limit.text);
    if (lanes->overflow_threads > 0)
        diagnostics_add_warning(
            job->diagnostics,
            "the spall viewers show at most %d threads, so the timeline left out the calls of %u more; "
            "their allocations share one row",
            SPALL_MAX_LANES, lanes->overflow_threads);
    else if (lanes->are_shared)
        diagnostics_add_note(job->diagnostics,
                             "the spall viewers show at most %d threads, so threads that never overlap share rows",
                             SPALL_MAX_LANES);
}

static void write_start(const struct export_job *job, const struct timeline *timeline, const struct layout *layout,
                        const struct lanes *lanes, bool is_native)
{
    if (!is_native) {
        spall_write_header(job->output);
        write_names(job->output, lanes, layout->plan.safe_ns > 0);
        return;
    }
    const struct recorded_module *program = timeline->capture ? capture_program(timeline->capture) : NULL;
    spall_write_native_header(job->output, program ? program->identity.path : "", program ? program->note.start : 0);
}

static void write_timeline(const struct export_job *job, bool is_native)
{
    struct timeline timeline = export_timeline(job);
    GPtrArray *threads = timeline_threads(&timeline);
    g_autofree struct layout *layout = g_new0(struct layout, 1);
    g_autofree struct thread_state *states = layout->threads = g_new0(struct thread_state, threads->len);
    layout->texts = sample_texts_new();
    g_autofree struct timeline_sizes *sizes = timeline_sizes_measure(&timeline, layout->texts);
    diagnostics_gather_all(job->diagnostics, job->captures);

    struct lanes lanes;
    lanes_assign(&lanes, threads, SPALL_MAX_LANES);
    layout->plan = abridgement_for(sizes, job->max_spall_size, &lanes, threads->len);
    g_autofree struct spall_lane *rows = g_new(struct spall_lane, lanes.lanes->len);
    g_autoptr(GHashTable) native_ids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lanes.lanes->len; i++) {
        const struct lane *lane = &g_array_index(lanes.lanes, struct lane, i);
        rows[i] =
            (struct spall_lane){.output = job->output, .pid = lane->pid, .tid = lane->tid, .is_native = is_native};
        while (is_native && !g_hash_table_add(native_ids, GUINT_TO_POINTER(rows[i].tid)))
            rows[i].tid += REPEATED_ID_STEP;
    }
    g_autofree bool *overflows = g_new0(bool, threads->len);
    for (guint i = 0; i < threads->len; i++) {
        uint32_t lane = lanes.of_thread[i];
        overflows[i] = lane == lanes.overflow;
        if (lane != NO_LANE)
            states[i] = (struct thread_state){.lane = &rows[lane], .shows_spans = !overflows[i]};
    }

    write_start(job, &timeline, layout, &lanes, is_native);
    timeline.infers_spans &= !layout->plan.drops_inferred;
    timeline.plain_threads = overflows;
    timeline_play_in_runs(&timeline,
                          &(struct timeline_visitor){layout, hold_begin, write_end, write_sample, end_thread, NULL},
                          write_whole_calls);
    add_diagnostics(job, layout, &lanes);
    lanes_clear(&lanes);
    sample_texts_free(layout->texts);
}

void export_spall(const struct export_job *job)
{
    write_timeline(job, false);
}

void export_spall_native(const struct export_job *job)
{
    write_timeline(job, true);
}
