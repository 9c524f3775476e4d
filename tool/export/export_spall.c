/* Writes a .spall timeline in two passes. The first measures the bytes that its parts would take, and the second writes
 * what fits. */
#include "tool/export/export.h"

#include <inttypes.h>

#include "tool/capture/formatting.h"
#include "tool/export/abridgement.h"
#include "tool/export/spall_rows.h"

enum { MIB = 1 << 20 };
/* A whole timeline is nearly always at least this many times as large as its capture. */
enum { LEAST_GROWTH = 5 };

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
    struct spall_rows rows;
    uint64_t marks_kept, marks_left_out;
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
            layout->calls_left_out += span->label->kind != LABEL_STALL && span->label->kind != LABEL_WAIT;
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
    double weight = sample->weight;
    if (layout->plan.threshold > 0) {
        struct priority priority = priority_sampler_next(&layout->plan.sampler, sample);
        if (priority.value < layout->plan.threshold) {
            layout->marks_left_out++;
            return;
        }
        weight *= priority_weight_factor(priority, layout->plan.threshold);
    }
    if (!state->lane)
        return;
    layout->marks_kept++;
    write_held_begins(state);
    struct text args = sample_args(layout->texts, sample, weight, SPALL_MAX_TEXT);
    spall_begin(state->lane, sample->time_ns, sample_name(layout->texts, sample), args);
    spall_end(state->lane, sample->time_ns);
}

static void end_thread(void *context, struct recorded_thread *thread)
{
    struct layout *layout = context;
    spall_rows_end_thread(&layout->rows, thread);
    g_free(layout->threads[thread->index].spans);
}

static void add_diagnostics(const struct export_job *job, const struct layout *layout)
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
    if (layout->marks_left_out > 0)
        diagnostics_add_warning(
            job->diagnostics,
            "to stay within %s (--max-spall-size), the timeline thinned the allocations to a random %s of %s, and "
            "raised their weights to match; the capture has them all, and a limit of %" PRIu64 "MiB shows them",
            limit.text, format_count((double)layout->marks_kept).text,
            format_count((double)(layout->marks_kept + layout->marks_left_out)).text,
            spall_rows_limit_for(&layout->rows, layout->plan.bytes_for_all_marks) / MIB + 1);
    spall_rows_add_diagnostics(&layout->rows, job->diagnostics);
}

/* Says so in the file too, since it may be shared without the warning. */
static const char *remark_on(const struct abridgement *plan)
{
    if (plan->threshold > 0)
        return plan->safe_ns > 0 ? " (allocations thinned, shortest calls left out)" : " (allocations thinned)";
    return plan->safe_ns > 0 ? " (shortest calls left out)" : "";
}

static void write_timeline(const struct export_job *job, bool is_native)
{
    struct timeline timeline = export_timeline(job);
    timeline.ignores_frees = true;
    timeline.shows_waits = true;
    GPtrArray *threads = timeline_threads(&timeline);
    g_autofree struct thread_state *states = g_new0(struct thread_state, threads->len);
    struct layout layout = {.threads = states, .texts = sample_texts_new()};
    if (timeline.capture && window_is_whole(timeline.window))
        output_expect(job->output, MIN(LEAST_GROWTH * timeline.capture->size, job->max_spall_size));
    g_autofree struct timeline_sizes *sizes = timeline_sizes_measure(&timeline, layout.texts, job->max_spall_size);

    spall_rows_assign(&layout.rows, &timeline, is_native, job->max_spall_size, timeline_sizes_total(sizes));
    layout.plan = abridgement_for(sizes, layout.rows.room);
    output_expect(job->output, MIN(timeline_sizes_total(sizes), layout.rows.room));
    spall_rows_start(&layout.rows, job->output, remark_on(&layout.plan));
    g_autofree bool *overflows = g_new0(bool, threads->len);
    for (guint i = 0; i < threads->len; i++) {
        uint32_t lane = layout.rows.lanes.of_thread[i];
        overflows[i] = lane == layout.rows.lanes.overflow;
        if (lane != NO_LANE)
            states[i] = (struct thread_state){.lane = &layout.rows.writers[lane], .shows_spans = !overflows[i]};
    }

    timeline.infers_spans &= !layout.plan.drops_inferred && layout.plan.threshold == 0;
    timeline.plain_threads = overflows;
    /* If the frees are needed, they cost least in this pass, which also waits for the writes. */
    timeline.ignores_frees = !timeline.capture || !diagnostics_need_frees(timeline.capture);
    timeline_play_in_runs(&timeline,
                          &(struct timeline_visitor){&layout, hold_begin, write_end, write_sample, end_thread, NULL},
                          write_whole_calls);
    diagnostics_gather_all(job->diagnostics, job->captures);
    add_diagnostics(job, &layout);
    spall_rows_clear(&layout.rows);
    sample_texts_free(layout.texts);
}

void export_spall(const struct export_job *job)
{
    write_timeline(job, false);
}

void export_spall_native(const struct export_job *job)
{
    write_timeline(job, true);
}
