/* The two exports that are lines of text: folded stacks, and a CSV of samples. */
#include "tool/export/export.h"

#include <inttypes.h>
#include <math.h>

#include "tool/report/call_tree.h"

/* NOLINTNEXTLINE(misc-no-recursion): a call tree's depth is bounded */
static void write_folded(struct output *output, const struct tree_node *node, GString *path)
{
    size_t start = path->len;
    if (node->function) {
        g_string_append(path, start ? ";" : "");
        size_t name_start = path->len;
        g_strdelimit(g_string_append(path, node->function)->str + name_start, ";", ':');
    }
    if (node->own_bytes >= 0.5) {
        output_text(output, path->len ? path->str : "unknown");
        output_text(output, " ");
        output_real(output, round(node->own_bytes));
        output_text(output, "\n");
    }
    EACH_POINTER (struct tree_node, child, node->children)
        write_folded(output, child, path);
    g_string_truncate(path, start);
}

void export_folded(const struct export_job *job)
{
    struct heap_profile *profile = heap_profile_new(&job->query, BY_TYPE, true);
    EACH_POINTER (struct capture, capture, job->captures)
        heap_profile_add(profile, capture, job->names);
    diagnostics_gather_all(job->diagnostics, job->captures);
    if (profile->coarseness.is_sampled)
        diagnostics_add_note(job->diagnostics, "the bytes are estimates from samples");
    g_autoptr(GPtrArray) rows = heap_rows(&profile->heaps[0], job->metric, SORT_BYTES);
    g_autoptr(GString) path = g_string_new("");
    struct tree_node *root = call_tree_new();
    EACH_POINTER (struct row, row, rows)
        call_tree_add(root, row, job->metric, &job->query);
    call_tree_sort(root, SORT_BYTES);
    write_folded(job->output, root, path);
    call_tree_free(root);
    heap_profile_free(profile);
}

struct csv_writer {
    const struct export_job *job;
    struct grouper *grouper;
    struct leak_results *leaks; /* NULL unless only the lost blocks are wanted */
};

static void put_text_cell(struct output *output, const char *text)
{
    /* A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first. */
    const char *start = text + strspn(text, " ");
    output_text(output, *start && strchr("=+-@", *start) ? ",\"'" : ",\"");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        output_write(output, text, (size_t)(quote + 1 - text));
        output_text(output, "\"");
    }
    output_text(output, text);
    output_text(output, "\"");
}

static void put_number_cell(struct output *output, uint64_t number)
{
    output_text(output, ",");
    output_number(output, number);
}

static void write_line(struct csv_writer *csv_writer, const struct sample *sample,
                       const struct recorded_thread *freed_by, uint64_t freed_ns)
{
    struct output *output = csv_writer->job->output;
    const struct group *group = window_holds(csv_writer->job->query.window, sample->time_ns)
                                    ? grouper_place(csv_writer->grouper, sample)
                                    : NULL;
    if (!group)
        return;
    static const char *const kinds[] = {[MEMORY_HEAP] = "heap", [MEMORY_POOL] = "custom", [MEMORY_MAPPING] = "mmap"};
    char task[24];
    struct frame_cursor site = group->site;
    const struct source_frame *frame = frame_cursor_next(&site);
    g_snprintf(task, sizeof task, "0x%" PRIx64, sample->task);
    output_number(output, sample->time_ns);
    put_number_cell(output, sample->size);
    put_text_cell(output, sample->type ? sample->type : UNKNOWN_TYPE);
    output_text(output, ",");
    output_real(output, sample->weight);
    put_text_cell(output, kinds[sample_kind(sample)]);
    put_number_cell(output, sample->thread->process->pid);
    put_text_cell(output, sample->thread->process->name);
    put_number_cell(output, sample->thread->tid);
    put_text_cell(output, sample->thread->name);
    put_text_cell(output, sample->task ? task : "");
    if (freed_by) {
        put_number_cell(output, freed_ns - sample->time_ns);
        put_number_cell(output, freed_by->tid);
    } else {
        output_text(output, ",,");
    }
    put_text_cell(output, frame ? frame->function : "");
    put_text_cell(output, group->file);
    put_number_cell(output, group->line);
    put_text_cell(output, group->name);
    put_text_cell(output, sample->pool ? sample->pool : "");
    put_number_cell(output, (sample->flags & SAMPLE_CARRIED) != 0);
    if (csv_writer->leaks)
        put_text_cell(output, ((const struct holder_chain *)sample->user)->state == STATE_LOST_DIRECTLY ? "directly"
                                                                                                        : "indirectly");
    output_text(output, "\r\n");
}

static void find_chain(void *context, struct sample *sample)
{
    sample->user = (void *)leak_results_find(((struct csv_writer *)context)->leaks, sample);
}

static void write_if_lost(void *context, struct sample *sample, uint64_t time_ns)
{
    if (chain_is_lost(sample->user))
        write_line(context, sample, NULL, time_ns);
}

static void write_freed(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    write_line(context, sample, by, time_ns);
}

static void write_survivor(void *context, struct sample *sample, uint64_t time_ns)
{
    write_line(context, sample, NULL, time_ns);
}

void export_csv(const struct export_job *job)
{
    struct csv_writer csv_writer = {job, grouper_new(&job->query, BY_STACK), NULL};
    output_text(job->output, "time_ns,size,type,weight,kind,pid,process,tid,thread,task,lifetime_ns,freed_by_tid,"
                             "function,file,line,stack,pool,carried");
    output_text(job->output, job->metric == METRIC_LOST ? ",lost\r\n" : "\r\n");
    EACH_POINTER (struct capture, capture, job->captures) {
        grouper_start_capture(csv_writer.grouper, capture);
        csv_writer.leaks = export_leak_results(job, capture);
        replay(capture, job->names,
               job->metric == METRIC_LOST
                   ? &(struct visitor){&csv_writer, .allocate = find_chain, .survive = write_if_lost}
                   : &(struct visitor){&csv_writer, .free = write_freed, .survive = write_survivor});
        leak_results_free(csv_writer.leaks);
    }
    diagnostics_gather_all(job->diagnostics, job->captures);
    grouper_free(csv_writer.grouper);
}
