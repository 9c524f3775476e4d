#include "tool/export/merge_state.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "os/linux/file_times.h"
#include "tool/capture/formatting.h"

#define PROGRAM_REACH (UINT64_C(1) << 30)
/* Clocks that differ by less than this put an allocation in the same span. */
#define SAME_CLOCK_NS 200

static struct recorded_thread *add_thread(struct merge *merge, uint32_t pid, uint32_t tid, const char *name)
{
    const struct process *ours = merge->clock.process;
    struct process *process = g_hash_table_lookup(merge->processes, GUINT_TO_POINTER(pid));
    if (!process) {
        process = g_new0(struct process, 1);
        process->pid = process->shown_pid = pid;
        process->index = g_hash_table_size(merge->processes);
        process->name = merge->file.process_name.length ? intern_printable(merge->file.process_name)
                        : ours                          ? ours->name
                                                        : short_path(intern_printable(merge->file.program));
        g_hash_table_insert(merge->processes, GUINT_TO_POINTER(pid), process);
    }
    struct recorded_thread *thread = g_new(struct recorded_thread, 1);
    *thread = (struct recorded_thread){.process = process, .index = merge->threads->len, .tid = tid, .name = name};
    g_ptr_array_add(merge->threads, thread);
    return thread;
}

/* Tracers use the kernel's thread id, the low half of pthread_self(), or 0 for the main thread. A higher score is a
 * better match. */
static int match_score(const struct merge *merge, const struct spall_row *row, const struct recorded_thread *thread)
{
    if (row->tid == thread->tid)
        return 4;
    if (row->tid == (uint32_t)thread->handle)
        return 3;
    EACH_POINTER (struct recorded_thread, other, thread->process->threads)
        if (row->tid == other->tid || row->tid == (uint32_t)other->handle)
            return 0;
    bool is_main = thread->tid == thread->process->pid;
    if (!is_main && thread->name != thread->process->name && row->name.length &&
        intern_printable(row->name) == thread->name)
        return 2;
    return is_main && (row->tid == 0 || merge->file.rows->len == 1);
}

static void match_threads(struct merge *merge, const struct process *process, struct diagnostics *diagnostics)
{
    const GPtrArray *rows = merge->file.rows;
    unsigned unmatched = 0;
    merge->targets = g_new0(struct recorded_thread *, merge->capture->threads->len);
    EACH_POINTER (struct recorded_thread, thread, process->threads) {
        int best = 0;
        for (guint i = 0; i < rows->len && thread->totals.samples > 0; i++) {
            int score = match_score(merge, rows->pdata[i], thread);
            if (score > best)
                merge->targets[thread->index] = merge->threads->pdata[i];
            best = MAX(best, score);
        }
        if (best == 0 && thread->totals.samples > 0) {
            uint32_t pid = ((const struct spall_row *)rows->pdata[0])->pid;
            merge->targets[thread->index] = add_thread(merge, pid, thread->tid, thread->name);
            unmatched++;
        }
    }
    if (unmatched)
        diagnostics_add_warning(
            diagnostics,
            "%u thread%s could not be matched, and the allocations are on rows of their own: the trace's "
            "thread ids are neither gettid() nor pthread_self(), or it does not cover them",
            unmatched, plural(unmatched));
}

struct depth_score {
    uint32_t *depths;
    uint64_t sum;
};

static void score_begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    (void)span;
    ((struct depth_score *)context)->depths[thread->index]++;
}

static void score_end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                      enum span_end how)
{
    (void)span, (void)time_ns, (void)how;
    ((struct depth_score *)context)->depths[thread->index]--;
}

static void score_mark(void *context, const struct recorded_thread *thread, const struct sample *sample)
{
    (void)sample;
    struct depth_score *score = context;
    score->sum += score->depths[thread->index];
}

/* Under the right clock the allocations lie inside the spans that made them. */
static uint64_t score_clock(struct merge *merge, struct foreign_clock clock)
{
    g_autofree uint32_t *depths = g_new0(uint32_t, merge->threads->len);
    struct depth_score score = {depths, 0};
    merge->clock = clock;
    merge_play(merge, &(struct timeline_visitor){&score, score_begin, score_end, score_mark,
                                                 timeline_null_visitor.end_thread, NULL});
    return score.sum;
}

static void choose_clock(struct merge *merge, struct diagnostics *diagnostics)
{
    struct foreign_clock first = merge->clock;
    struct foreign_clock raw;
    if (first.kind != CLOCK_KIND_MONOTONIC || !foreign_clock_fit(&raw, &merge->file, first.process, CLOCK_KIND_RAW) ||
        llabs(first.process->file.header.start_raw_offset_ns) < SAME_CLOCK_NS)
        return;
    bool is_raw = score_clock(merge, raw) > score_clock(merge, first);
    merge->clock = is_raw ? raw : first;
    diagnostics_add_warning(
        diagnostics,
        "the trace fits both the monotonic and the raw clock, which are %s apart; the %s one was used, because the "
        "allocations fit its spans at least as well (--merge-clock overrides this)",
        format_duration((double)llabs(first.process->file.header.start_raw_offset_ns)).text,
        clock_kind_names[merge->clock.kind]);
}

static bool is_named_by_file(const struct merge *merge, const struct process *process)
{
    EACH_POINTER (struct spall_row, row, merge->file.rows) {
        if (row->pid == process->pid)
            return true;
        EACH_POINTER (struct recorded_thread, thread, process->threads)
            if (row->tid == thread->tid || row->tid == (uint32_t)thread->handle)
                return true;
    }
    return false;
}

/* Among the processes that ran throughout the trace, chooses one whose pid or thread ids are in it, or else the last to
 * start. */
static bool find_process(struct merge *merge, const char *clock_name, struct diagnostics *diagnostics,
                         struct error *error)
{
    unsigned candidates = 0;
    EACH_POINTER (struct process, process, merge->capture->processes) {
        struct foreign_clock clock;
        enum clock_kind kind = 0;
        while (kind < CLOCK_KINDS && !((!clock_name || strcmp(clock_name, clock_kind_names[kind]) == 0) &&
                                       foreign_clock_fit(&clock, &merge->file, process, kind)))
            kind++;
        if (kind == CLOCK_KINDS)
            continue;
        merge->clock = clock;
        if (is_named_by_file(merge, process))
            return true;
        candidates++;
    }
    if (candidates > 1)
        diagnostics_add_warning(
            diagnostics, "%u processes ran throughout the trace, which has none of their ids; %s (pid %u) was used",
            candidates, merge->clock.process->name, merge->clock.process->pid);
    return candidates > 0 ||
           error_set(error,
                     "its times fit no process of the capture, by %s: it is from another run, or its clock "
                     "is of another kind or has a different origin",
                     clock_name ? "the clock given"
                                : "the cycle counter, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW or CLOCK_REALTIME");
}

/* The file has no build id, so the program is trusted only if it is no newer than the file. */
static void describe_program(struct merge *merge, const char *path)
{
    const struct spall_file *file = &merge->file;
    g_autofree char *program = g_strndup(file->program.data, file->program.length);
    bool is_position_independent = file->base_address > UINT32_MAX;
    merge->program = (struct recorded_module){.note = {.start = file->base_address,
                                                       .end = file->base_address + PROGRAM_REACH,
                                                       .bias = is_position_independent ? file->base_address : 0},
                                              .identity = {intern(program), intern(""), 0, 0, NULL, false}};
    struct stat binary, trace;
    if (stat(program, &binary) == 0 && stat(path, &trace) == 0 &&
        file_modified_ns(&binary) <= file_modified_ns(&trace)) {
        merge->program.identity.file_size = (uint64_t)binary.st_size;
        merge->program.identity.file_modified_ns = file_modified_ns(&binary);
    }
}

static bool load(struct merge *merge, const char *path, const char *clock_name, struct diagnostics *diagnostics,
                 struct error *error)
{
    g_autoptr(GError) cause = NULL;
    merge->mapping = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, &cause) : NULL;
    if (!merge->mapping)
        return error_set(error, "%s", cause ? cause->message : "there is no such file");
    struct spall_file *file = &merge->file;
    if (!spall_file_read(file, (const uint8_t *)g_mapped_file_get_contents(merge->mapping),
                         g_mapped_file_get_length(merge->mapping), error))
        return false;
    if (file->is_damaged)
        diagnostics_add_loss(diagnostics, "%s is damaged or cut short; its valid events were read",
                             intern_printable(text_of(path)));
    merge->clock = (struct foreign_clock){.ns_per_tick = file->ns_per_tick, .first_tick = file->first_tick};
    if (merge->capture && file->event_count == 0)
        return error_set(error, "it has no events");
    if (merge->capture && !find_process(merge, clock_name, diagnostics, error))
        return false;
    describe_program(merge, path);
    EACH_POINTER (struct spall_row, row, file->rows)
        add_thread(merge, row->pid, row->tid, intern_printable(row->name));
    if (merge->clock.process) {
        const struct process *process = merge->clock.process;
        replay(merge->capture, merge->names, &(struct visitor){0});
        match_threads(merge, process, diagnostics);
        if (!clock_name)
            choose_clock(merge, diagnostics);
    }
    return true;
}

struct merge *merge_open(const char *path, struct capture *capture, const char *clock_name, struct names *names,
                         struct diagnostics *diagnostics, struct error *error)
{
    struct merge *merge = g_new0(struct merge, 1);
    merge->capture = capture;
    merge->names = names;
    merge->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    merge->threads = g_ptr_array_new_with_free_func(g_free);
    struct error cause;
    if (load(merge, path, clock_name, diagnostics, &cause))
        return merge;
    error_set(error, "cannot %s %.300s: %.400s", capture ? "merge" : "read", path, cause.text);
    merge_close(merge);
    return NULL;
}

void merge_close(struct merge *merge)
{
    if (!merge)
        return;
    spall_file_clear(&merge->file);
    g_clear_pointer(&merge->mapping, g_mapped_file_unref);
    g_hash_table_unref(merge->processes);
    g_ptr_array_unref(merge->threads);
    g_free((void *)merge->targets);
    g_free(merge);
}

GPtrArray *merge_threads(const struct merge *merge)
{
    return merge->threads;
}
