#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "tool/capture/formatting.h"
#include "tool/capture/process.h"
#include "tool/capture/stable_time.h"
#include "tool/cli/cli.h"
#include "tool/cli/progress.h"
#include "tool/cli/reports/info_patches.h"
#include "tool/replay/replay.h"
#include "tool/report/json.h"

enum { MAX_THREADS_SHOWN = 20 };

static struct formatted start_time(const struct capture *capture)
{
    struct formatted formatted = {"unknown"};
    struct tm parts;
    time_t seconds = (time_t)(capture->manifest.start_wall_ns / 1000000000);
    if (capture->has_manifest && gmtime_r(&seconds, &parts))
        strftime(formatted.text, sizeof formatted.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return formatted;
}

static const char *clock_name(const struct process *process)
{
    return process->file.header.flags & IMAGE_TICKS_ARE_NS ? "clock_gettime" : "cycle counter";
}

static void print_counts(const struct totals *totals)
{
    printf("%s call%s, %s sample%s", format_count((double)totals->calls).text, plural((double)totals->calls),
           format_count((double)totals->samples).text, plural((double)totals->samples));
}

static void print_thread(const struct recorded_thread *thread)
{
    printf("  thread %u %s: ", thread->tid, thread->name);
    print_counts(&thread->totals);
    for (uint32_t i = 0; i < MIN(thread->open_count, MAX_OPEN_CALLS_KEPT); i++)
        printf("%s%s", i ? " < " : "\n    open at the end: ", thread->open_calls[i]);
    if (thread->open_count > MAX_OPEN_CALLS_KEPT)
        printf(" < %u more", thread->open_count - MAX_OPEN_CALLS_KEPT);
    putchar('\n');
}

static void print_process(const struct process *process, bool shows_all)
{
    g_autofree char *ending = process_describe_ending(process);
    printf("\nprocess %u %s (%s %u), %s to %s: %s\n", process->pid, process->name,
           process->file.header.flags & IMAGE_FORKED ? "forked from" : "parent", process->file.header.parent_pid,
           format_duration((double)process->start_ns).text, format_duration((double)process->end_ns).text, ending);
    for (guint i = 0; i < process->control_notes->len; i++) {
        const struct control_note *note = &g_array_index(process->control_notes, struct control_note, i);
        printf("  from %s: %s%s\n", format_duration((double)note->time_ns).text, note->is_paused ? "paused" : "rate ",
               note->is_paused ? "" : format_rate(note->rate).text);
    }
    unsigned hidden = 0;
    unsigned position = 0;
    EACH_POINTER (struct recorded_thread, thread, process->threads) {
        if (shows_all || position++ < MAX_THREADS_SHOWN || thread->open_count)
            print_thread(thread);
        else
            hidden++;
    }
    if (hidden)
        printf("  and %s more threads (--all lists them)\n", format_count(hidden).text);
}

static uint32_t format_version(const struct capture *capture)
{
    if (capture->has_manifest || capture->processes->len == 0)
        return capture->manifest.preamble.version;
    return ((const struct process *)capture->processes->pdata[0])->file.header.preamble.version;
}

static bool is_running(const struct capture *capture)
{
    return capture->has_manifest && capture_has_running(capture);
}

static void print_text(const struct capture *capture, const struct diagnostics *diagnostics, bool shows_all)
{
    const struct totals *totals = &capture->totals;
    const struct process *first = capture->processes->len ? capture->processes->pdata[0] : NULL;
    printf("capture    %s (%s, format %d)\n", intern_printable(text_of(capture->path)),
           format_bytes((double)capture->size).text, format_version(capture));
    printf("started    %s\n", start_time(capture).text);
    printf("duration   %s\n", format_duration((double)capture_duration(capture)).text);
    if (capture->has_manifest) {
        printf("settings   rate %s, max size %s", format_rate(capture->manifest.rate).text,
               format_bytes((double)capture->manifest.max_size).text);
        if (first && first->file.header.ring_size)
            printf(", ring %s", format_bytes((double)first->file.header.ring_size).text);
        if (first)
            printf(", seed %" PRIu64 ", clock %s", first->file.header.seed, clock_name(first));
        puts(capture->manifest.flags & MANIFEST_FIRST_ONLY ? ", first process only" : "");
    }
    if (is_running(capture)) {
        g_autofree char *state = describe_control(&capture->manifest);
        printf("now        %s\n", state);
    }
    printf("recorded   %u process%s, %u thread%s, ", capture->processes->len, capture->processes->len == 1 ? "" : "es",
           capture->threads->len, plural(capture->threads->len));
    print_counts(totals);
    printf(", %s free%s\n", format_count((double)totals->frees).text, plural((double)totals->frees));
    printf("allocated  %s in %s block%s (%s)\n", format_bytes(totals->bytes).text, format_count(totals->count).text,
           plural(totals->count), capture_is_exact(capture) ? "exact" : "estimated from the samples");
    if (totals->mappings)
        printf("mapped     %s anonymous mapping%s\n", format_count((double)totals->mappings).text,
               plural((double)totals->mappings));
    if (totals->stall_ns)
        printf("stalls     threads waited %s for the capture to be written\n",
               format_duration((double)totals->stall_ns).text);
    printf("complete   %s\n", diagnostics->is_complete ? "yes" : "no");
    EACH_POINTER (const char, warning, diagnostics->warnings)
        printf("warning    %s\n", warning);
    EACH_POINTER (const char, note, diagnostics->notes)
        printf("note       %s\n", note);
    EACH_POINTER (const char, name, diagnostics->muted)
        printf("muted      %s\n", name);
    info_print_patches(capture, shows_all);
    EACH_POINTER (struct process, process, capture->processes)
        print_process(process, shows_all);
}

static void set_totals(json_object *object, const struct totals *totals)
{
    json_set_count(object, "calls", totals->calls);
    json_set_count(object, "samples", totals->samples);
    json_set_count(object, "frees", totals->frees);
    json_set_estimate(object, "count", totals->count);
    json_set_estimate(object, "bytes", totals->bytes);
}

static void describe_thread(json_object *object, const struct recorded_thread *thread)
{
    json_set_count(object, "tid", thread->tid);
    json_set_text(object, "name", thread->name);
    set_totals(object, &thread->totals);
    json_set_count(object, "open_count", thread->open_count);
    json_object *open = json_set_array(object, "open_calls");
    for (uint32_t i = 0; i < MIN(thread->open_count, MAX_OPEN_CALLS_KEPT); i++)
        json_object_array_add(open, json_object_new_string(thread->open_calls[i]));
}

static void describe_process(json_object *object, const struct process *process)
{
    static const char *const endings[] = {
        [ENDING_UNKNOWN] = "unknown",  [ENDING_RUNNING] = "running", [ENDING_EXIT] = "exit",
        [ENDING_SIGNAL] = "signal",    [ENDING_EXEC] = "exec",       [ENDING_CLOSED] = "closed",
        [ENDING_SNAPSHOT] = "snapshot"};
    json_set_count(object, "pid", process->pid);
    json_set_count(object, "parent_pid", process->file.header.parent_pid);
    json_set_text(object, "name", process->name);
    json_set_count(object, "start_ns", process->start_ns);
    json_set_count(object, "end_ns", process->end_ns);
    json_set_text(object, "ending", endings[process->ending]);
    if (process->ending == ENDING_EXIT || process->ending == ENDING_SIGNAL)
        json_set_count(object, process->ending == ENDING_EXIT ? "status" : "signal", (uint32_t)process->ending_code);
    json_set_text(object, "rate", format_rate(process->file.header.rate).text);
    json_set_count(object, "seed", process->file.header.seed);
    json_set_text(object, "clock", clock_name(process));
    json_set_count(object, "ring_size", process->file.header.ring_size);
    json_set_count(object, "kept_from_ns", process->kept_from_ns);
    json_object *changes = json_set_array(object, "changes");
    for (guint i = 0; i < process->control_notes->len; i++) {
        const struct control_note *note = &g_array_index(process->control_notes, struct control_note, i);
        json_object *change = json_append_object(changes);
        json_set_count(change, "time_ns", note->time_ns);
        json_set_bool(change, "paused", note->is_paused);
        json_set_text(change, "rate", format_rate(note->rate).text);
    }
    set_totals(object, &process->totals);
    json_object *threads = json_set_array(object, "threads");
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        describe_thread(json_append_object(threads), thread);
}

static void print_json(const struct capture *capture, const struct diagnostics *diagnostics)
{
    json_object *document = json_document(diagnostics);
    json_set_count(document, "format_version", format_version(capture));
    json_set_text(document, "started", start_time(capture).text);
    json_set_count(document, "origin_ns", capture->origin_ns);
    json_set_count(document, "duration_ns", capture_duration(capture));
    json_set_count(document, "kept_from_ns", capture->kept_from_ns);
    json_set_count(document, "dropped_processes", capture->manifest.ring.dropped_images);
    json_set_count(document, "settled_ns", capture_stable_ns(capture));
    json_set_count(document, "size", capture->size);
    json_set_count(document, "max_size", capture->manifest.max_size);
    if (is_running(capture)) {
        json_object *now = json_set_object(document, "now");
        json_set_bool(now, "paused", capture->manifest.control.is_paused);
        json_set_text(now, "rate", format_rate(manifest_current_rate(&capture->manifest)).text);
    }
    json_object *total = json_set_object(document, "total");
    set_totals(total, &capture->totals);
    json_set_bool(total, "exact", capture_is_exact(capture));
    info_describe_patches(document, capture);
    json_object *processes = json_set_array(document, "processes");
    EACH_POINTER (struct process, process, capture->processes)
        describe_process(json_append_object(processes), process);
    json_print(document);
}

int info_main(struct invocation *invocation)
{
    if (invocation->operand_count != 1)
        return cli_fail(invocation, "info needs one capture, as in: %s", invocation->command->example);
    struct names *names = names_new();
    struct capture *capture = cli_open_capture(invocation->operands[0], names);
    if (capture) {
        struct diagnostics diagnostics;
        diagnostics_init(&diagnostics);
        progress_start("reading", 1);
        replay(capture, names, &(struct visitor){.ignores_types = true});
        diagnostics_gather(&diagnostics, capture, true);
        diagnostics_gather_names(&diagnostics, names);
        progress_clear();
        if (cli_flag(invocation, "json"))
            print_json(capture, &diagnostics);
        else
            print_text(capture, &diagnostics, cli_flag(invocation, "all") != NULL);
        diagnostics_clear(&diagnostics);
        names_save_new(names, &(GPtrArray){(void *[]){capture}, 1});
    }
    int status = capture ? STATUS_DONE : STATUS_BAD_INPUT;
    capture_close(capture);
    names_free(names);
    return status;
}
