#include "tool/export/export.h"

#include <inttypes.h>
#include <math.h>

#include "tool/capture/formatting.h"
#include "tool/capture/readings.h"
#include "tool/export/chrome_writer.h"
#include "tool/export/lanes.h"
#include "tool/export/sample_text.h"

enum { MAX_STACK_TEXT = 2048 };

struct counter {
    double bytes;
    uint64_t samples;
};

struct trace {
    struct chrome_writer writer;
    struct lanes lanes;
    struct sample_texts *texts;
    struct window window;
    struct pair_map counters; /* by process, and by kind of memory */
    /* Perfetto ignores the start of a slice that is too deep, but gives its end to an outer slice of that name. */
    uint64_t max_depth, too_deep_count;
    uint32_t *depths; /* by thread index */
};

static void start_event(struct trace *trace, char phase, const struct recorded_thread *thread, uint64_t time_ns,
                        struct text name, const char *category)
{
    uint32_t index = trace->lanes.of_thread[thread->index];
    uint32_t tid = index == NO_LANE ? thread->tid : g_array_index(trace->lanes.lanes, struct lane, index).tid;
    chrome_event(&trace->writer, phase, thread->process->shown_pid, tid, time_ns, name, category);
}

static const char *category_of(const struct span *span)
{
    static const char *const categories[] = {[LABEL_FUNCTION] = "call",
                                             [LABEL_SPAN] = "span",
                                             [LABEL_STALL] = "profiler",
                                             [LABEL_INFERRED] = "inferred",
                                             [LABEL_WAIT] = "wait"};
    return categories[span->label->kind];
}

static void write_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct trace *trace = context;
    if (trace->depths[thread->index]++ >= trace->max_depth) {
        trace->too_deep_count += span->label->kind != LABEL_WAIT;
        return;
    }
    start_event(trace, 'B', thread, span->begin_ns, span->label->name, category_of(span));
    if (span->args.length)
        chrome_text_arg(&trace->writer, "args", span->args);
    if (span->origin != ORIGIN_NEW)
        chrome_number_arg(&trace->writer, "resumed", 1);
    chrome_event_end(&trace->writer);
}

static void write_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                      enum span_end how)
{
    static const char *const endings[] = {
        [SPAN_UNWOUND] = "unwound", [SPAN_SUSPENDED] = "suspended", [SPAN_CUT] = "cut off", [SPAN_SPLIT] = "split"};
    struct trace *trace = context;
    if (--trace->depths[thread->index] >= trace->max_depth)
        return;
    start_event(trace, 'E', thread, time_ns, span->label->name, category_of(span));
    if (how != SPAN_RETURNED)
        chrome_text_arg(&trace->writer, "end", text_of(endings[how]));
    chrome_event_end(&trace->writer);
}

static void write_counter(void *context, const struct recorded_thread *thread, const struct sample *sample,
                          int direction, uint64_t time_ns)
{
    struct trace *trace = context;
    /* The process of a merged trace is not one of the capture's. */
    const struct process *process = thread->process->capture ? thread->process : sample->thread->process;
    static const char *const titles[] = {
        [MEMORY_HEAP] = "live heap", [MEMORY_POOL] = "live custom blocks", [MEMORY_MAPPING] = "anonymous mappings"};
    enum memory_kind kind = sample_kind(sample);
    struct counter *counter = pair_map_get(&trace->counters, process->index, kind);
    if (!counter)
        pair_map_put(&trace->counters, process->index, kind, counter = g_new0(struct counter, 1));
    counter->samples += (uint64_t)(int64_t)direction;
    counter->bytes = counter->samples ? counter->bytes + direction * sample->weight * (double)sample->size : 0;
    if (!window_holds(trace->window, time_ns))
        return;
    start_event(trace, 'C', thread, time_ns, text_of(titles[kind]), "heap");
    chrome_number_arg(&trace->writer, process_is_exact(process) || kind == MEMORY_MAPPING ? "bytes" : "estimated bytes",
                      round(MAX(counter->bytes, 0)));
    chrome_event_end(&trace->writer);
}

static void write_sample(void *context, const struct recorded_thread *thread, const struct sample *sample)
{
    struct trace *trace = context;
    struct chrome_writer *writer = &trace->writer;
    start_event(trace, 'i', thread, sample->time_ns, sample_name(trace->texts, sample),
                sample_kind(sample) == MEMORY_MAPPING ? "mmap" : "alloc");
    chrome_number_arg(writer, "size", (double)sample->size);
    chrome_text_arg(writer, "type", text_of(sample->type ? sample->type : UNKNOWN_TYPE));
    chrome_number_arg(writer, "weight", sample->weight);
    if (sample->pool)
        chrome_text_arg(writer, "pool", text_of(sample->pool));
    if (sample->task) {
        char task[24];
        g_snprintf(task, sizeof task, "0x%" PRIx64, sample->task);
        chrome_text_arg(writer, "task", text_of(task));
    }
    chrome_text_arg(writer, "site", sample_site(trace->texts, sample));
    chrome_text_arg(writer, "stack", sample_stack(trace->texts, sample, MAX_STACK_TEXT));
    chrome_event_end(writer);
}

static void write_name(struct trace *trace, const char *what, uint32_t pid, uint32_t tid, const char *name)
{
    chrome_event(&trace->writer, 'M', pid, tid, 0, text_of(what), "__metadata");
    chrome_text_arg(&trace->writer, "name", text_of(name));
    chrome_event_end(&trace->writer);
}

static void write_gauge(struct trace *trace, const struct process *process, const char *title, const char *key,
                        uint64_t time_ns, uint64_t value)
{
    chrome_event(&trace->writer, 'C', process->shown_pid, process->pid, time_ns, text_of(title), "memory");
    chrome_number_arg(&trace->writer, key, (double)value);
    chrome_event_end(&trace->writer);
}

/* A counter holds its value until the next event, and cannot be unknown. So in a gap it is drawn as empty, and a second
 * counter says why. */
static void write_gap(struct trace *trace, const struct process *process, const char *title, struct period gap)
{
    if (gap.to_ns <= trace->window.from_ns || gap.from_ns > trace->window.to_ns)
        return;
    g_autofree char *flag = g_strconcat(title, " unknown", NULL);
    uint64_t from_ns = MAX(gap.from_ns, trace->window.from_ns);
    write_gauge(trace, process, title, "bytes", from_ns, 0);
    write_gauge(trace, process, flag, "unknown", from_ns, 1);
    write_gauge(trace, process, flag, "unknown", MIN(gap.to_ns, trace->window.to_ns), 0);
}

static void write_gauges(struct trace *trace, const struct process *process)
{
    static const char *const titles[GAUGE_KINDS] = {"RSS", "jemalloc allocated", "jemalloc active", "jemalloc resident",
                                                    "jemalloc retained"};
    for (enum gauge gauge = 0; gauge < GAUGE_KINDS; gauge++) {
        g_autoptr(GArray) gaps = readings_find_gaps(process, gauge);
        guint next = 0;
        for (guint i = 0; i < process->readings->len; i++) {
            const struct gauge_reading *reading = &g_array_index(process->readings, struct gauge_reading, i);
            for (; next < gaps->len && g_array_index(gaps, struct period, next).from_ns < reading->time_ns; next++)
                write_gap(trace, process, titles[gauge], g_array_index(gaps, struct period, next));
            if (reading->bytes[gauge] != GAUGE_UNKNOWN && window_holds(trace->window, reading->time_ns))
                write_gauge(trace, process, titles[gauge], "bytes", reading->time_ns, reading->bytes[gauge]);
        }
        for (; next < gaps->len; next++)
            write_gap(trace, process, titles[gauge], g_array_index(gaps, struct period, next));
    }
}

void export_chrome(const struct export_job *job)
{
    struct timeline timeline = export_timeline(job);
    timeline.shows_waits = true;
    timeline_play(&timeline, &timeline_null_visitor);
    diagnostics_gather_all(job->diagnostics, job->captures);

    g_autofree uint32_t *depths = g_new0(uint32_t, timeline_threads(&timeline)->len);
    struct trace trace = {.texts = sample_texts_new(),
                          .window = timeline.window,
                          .max_depth = job->max_depth ? job->max_depth : UINT64_MAX,
                          .depths = depths};
    lanes_assign(&trace.lanes, timeline_threads(&timeline), UINT32_MAX);
    chrome_start(&trace.writer, job->output);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < trace.lanes.lanes->len; i++) {
        const struct lane *lane = &g_array_index(trace.lanes.lanes, struct lane, i);
        if (g_hash_table_add(named, GUINT_TO_POINTER(lane->pid)) && lane->process_name[0])
            write_name(&trace, "process_name", lane->pid, lane->tid, lane->process_name);
        if (lane->thread_name[0])
            write_name(&trace, "thread_name", lane->pid, lane->tid, lane->thread_name);
    }
    timeline_play(&timeline, &(struct timeline_visitor){&trace, write_begin, write_end, write_sample,
                                                        timeline_null_visitor.end_thread, write_counter});
    /* A merged trace is on the other tool's clock. */
    if (timeline.capture && !timeline.merge)
        EACH_POINTER (struct process, process, timeline.capture->processes)
            write_gauges(&trace, process);
    if (trace.too_deep_count)
        diagnostics_add_warning(
            job->diagnostics,
            "left out %s span%s nested more than %s deep, since Perfetto shows only 512 levels; the "
            "allocations are all there, and --max-depth 0 keeps every span",
            format_count((double)trace.too_deep_count).text, plural((double)trace.too_deep_count),
            format_count((double)trace.max_depth).text);
    chrome_finish(&trace.writer, job->diagnostics->is_complete, (const char *const *)job->diagnostics->warnings->pdata,
                  job->diagnostics->warnings->len);
    lanes_clear(&trace.lanes);
    sample_texts_free(trace.texts);
    pair_map_clear(&trace.counters, g_free);
}
