#include "analysis/export.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/lanes.h"
#include "analysis/sample_text.h"
#include "format/chrome_writer.h"

enum { MAX_STACK_TEXT = 2048 };

struct heap {
    double bytes;
    uint64_t samples;
};

struct trace {
    struct chrome_writer writer;
    struct lanes lanes;
    struct sample_texts *texts;
    struct heap (*heaps)[2]; /* by process: malloc's, then the custom allocators' */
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
    return span->label->kind == LABEL_FUNCTION ? "call" : span->label->kind == LABEL_SPAN ? "span" : "profiler";
}

static void write_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct trace *trace = context;
    start_event(trace, 'B', thread, span->begin_ns, span->label->name, category_of(span));
    if (span->args.length)
        chrome_text_arg(&trace->writer, "args", span->args);
    if (span->is_resumed)
        chrome_number_arg(&trace->writer, "resumed", 1);
    chrome_event_end(&trace->writer);
}

static void write_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                      enum span_end how)
{
    static const char *const endings[] = {
        [SPAN_UNWOUND] = "unwound", [SPAN_SUSPENDED] = "suspended", [SPAN_CUT] = "cut off"};
    struct trace *trace = context;
    start_event(trace, 'E', thread, time_ns, span->label->name, category_of(span));
    if (how != SPAN_RETURNED)
        chrome_text_arg(&trace->writer, "end", text_of(endings[how]));
    chrome_event_end(&trace->writer);
}

static void write_counter(struct trace *trace, const struct sample *sample, int direction, uint64_t time_ns)
{
    const struct process *process = sample->thread->process;
    bool is_custom = sample->flags & SAMPLE_CUSTOM;
    struct heap *heap = &trace->heaps[process->index][is_custom];
    heap->samples += (uint64_t)(int64_t)direction;
    heap->bytes = heap->samples ? heap->bytes + direction * sample->weight * (double)sample->size : 0;
    start_event(trace, 'C', sample->thread, time_ns, text_of(is_custom ? "live custom blocks" : "live heap"), "heap");
    chrome_number_arg(&trace->writer, process_is_exact(process) ? "bytes" : "estimated bytes",
                      round(MAX(heap->bytes, 0)));
    chrome_event_end(&trace->writer);
}

static void write_sample(void *context, struct sample *sample)
{
    struct trace *trace = context;
    struct chrome_writer *writer = &trace->writer;
    start_event(trace, 'i', sample->thread, sample->time_ns, sample_name(trace->texts, sample), "alloc");
    chrome_number_arg(writer, "size", (double)sample->size);
    chrome_text_arg(writer, "type", text_of(sample->type ? sample->type : UNKNOWN_TYPE));
    chrome_number_arg(writer, "weight", sample->weight);
    if (sample->task) {
        char task[24];
        g_snprintf(task, sizeof task, "0x%" PRIx64, sample->task);
        chrome_text_arg(writer, "task", text_of(task));
    }
    chrome_text_arg(writer, "site", sample_site(trace->texts, sample));
    chrome_text_arg(writer, "stack", sample_stack(trace->texts, sample, MAX_STACK_TEXT));
    chrome_event_end(writer);
    write_counter(trace, sample, 1, sample->time_ns);
}

static void write_free(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    (void)by;
    write_counter(context, sample, -1, time_ns);
}

static void write_name(struct trace *trace, const char *what, uint32_t pid, uint32_t tid, const char *name)
{
    chrome_event(&trace->writer, 'M', pid, tid, 0, text_of(what), "__metadata");
    chrome_text_arg(&trace->writer, "name", text_of(name));
    chrome_event_end(&trace->writer);
}

void export_chrome(const struct export_job *job)
{
    struct capture *capture = job->capture;
    replay(capture, job->names, &(struct visitor){0});
    findings_gather(job->findings, capture, true);

    struct trace trace = {.texts = sample_texts_new(),
                          .heaps = g_malloc0_n(capture->processes->len, sizeof *trace.heaps)};
    lanes_assign(&trace.lanes, capture, UINT32_MAX);
    chrome_start(&trace.writer, job->output);
    EACH_POINTER (struct process, process, capture->processes)
        write_name(&trace, "process_name", process->shown_pid, process->pid, process->name);
    for (guint i = 0; i < trace.lanes.lanes->len; i++) {
        const struct lane *lane = &g_array_index(trace.lanes.lanes, struct lane, i);
        write_name(&trace, "thread_name", lane->pid, lane->tid, lane->thread_name);
    }
    replay(capture, job->names,
           &(struct visitor){&trace, .begin = write_begin, .end = write_end, .allocate = write_sample,
                             .free = write_free});
    chrome_finish(&trace.writer, job->findings->is_complete, (const char *const *)job->findings->warnings->pdata,
                  job->findings->warnings->len);
    lanes_clear(&trace.lanes);
    sample_texts_free(trace.texts);
    g_free((void *)trace.heaps);
}
