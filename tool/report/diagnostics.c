#include "tool/report/diagnostics.h"

#include "tool/capture/formatting.h"
#include "tool/report/diagnoses.h"
#include "tool/report/omissions.h"

enum { MAX_LISTED = 8 };

void diagnostics_init(struct diagnostics *diagnostics)
{
    *diagnostics = (struct diagnostics){true, g_ptr_array_new_with_free_func(g_free),
                                        g_ptr_array_new_with_free_func(g_free), g_ptr_array_new(), false};
}

void diagnostics_clear(struct diagnostics *diagnostics)
{
    g_ptr_array_unref(diagnostics->warnings);
    g_ptr_array_unref(diagnostics->notes);
    g_ptr_array_unref(diagnostics->muted);
}

#define ADD_SENTENCE(list, format)                                                                                     \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    g_ptr_array_add(list, g_strdup_vprintf(format, arguments));                                                        \
    va_end(arguments)

void diagnostics_add_loss(struct diagnostics *diagnostics, const char *format, ...)
{
    diagnostics->is_complete = false;
    ADD_SENTENCE(diagnostics->warnings, format);
}

void diagnostics_add_warning(struct diagnostics *diagnostics, const char *format, ...)
{
    ADD_SENTENCE(diagnostics->warnings, format);
}

void diagnostics_add_note(struct diagnostics *diagnostics, const char *format, ...)
{
    ADD_SENTENCE(diagnostics->notes, format);
}

/* A sentence for each of the first few processes that have the trouble, and one for the rest. */
static void examine(struct diagnostics *diagnostics, const struct capture *capture, const struct check_up *check_up)
{
    void (*add)(struct diagnostics *, const char *, ...) =
        check_up->is_loss ? diagnostics_add_loss : diagnostics_add_note;
    unsigned count = 0;
    EACH_POINTER (struct process, process, capture->processes) {
        g_autofree char *trouble = check_up->diagnose(process);
        if (trouble && count++ < (check_up->is_loss ? MAX_LISTED : 1))
            add(diagnostics, "%s (pid %u): %s", process->name, process->pid, trouble);
    }
    if (check_up->is_loss && count > MAX_LISTED)
        add(diagnostics, "and likewise %u more processes", count - MAX_LISTED);
}

static void examine_launches(struct diagnostics *diagnostics, const struct capture *capture, bool are_pending)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) list = g_string_new("");
    bool is_loss = false;
    for (guint i = 0; i < capture->unrecorded_launches->len; i++) {
        const struct unrecorded_launch *launch =
            &g_array_index(capture->unrecorded_launches, struct unrecorded_launch, i);
        if (launch->is_pending != are_pending)
            continue;
        is_loss |= launch->is_loss;
        if (g_hash_table_add(seen, (void *)launch->path) && g_hash_table_size(seen) <= MAX_LISTED + 1)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "",
                                   g_hash_table_size(seen) <= MAX_LISTED ? launch->path : "and others");
    }
    if (are_pending && list->len)
        (is_loss && diagnostics->is_complete ? diagnostics_add_loss : diagnostics_add_note)(
            diagnostics, "only just started, and either still loading or not recorded: %s", list->str);
    else if (is_loss)
        diagnostics_add_loss(
            diagnostics,
            "started by exec but not recorded (static, setuid, not linked with us, run as another user, or given "
            "an environment without ours): %s",
            list->str);
    else if (list->len)
        diagnostics_add_note(diagnostics, "started but not recorded (`spall-alloc run` follows every child): %s",
                             list->str);
}

static void add_any_loss(struct diagnostics *diagnostics, char *sentence)
{
    diagnostics->is_complete &= !sentence;
    if (sentence)
        g_ptr_array_add(diagnostics->warnings, sentence);
}

static void examine_folder(struct diagnostics *diagnostics, const struct capture *capture)
{
    const struct manifest *manifest = &capture->manifest;
    if (!capture->has_manifest || capture->has_changed_manifest)
        diagnostics_add_loss(diagnostics, "the capture's " MANIFEST_FILE " is damaged or missing");
    if (capture->has_damaged_names)
        diagnostics_add_loss(diagnostics, "the capture's saved names are damaged, so the binaries are needed again");
    if (capture->missing_files->len > 0)
        diagnostics_add_loss(diagnostics, "%u of the capture's files cannot be read, such as %s",
                             capture->missing_files->len, (const char *)capture->missing_files->pdata[0]);
    add_any_loss(diagnostics, omission_by_ring(capture));
    add_any_loss(diagnostics, omission_of_processes(capture));
    uint64_t accounted = capture->processes->len + capture->missing_files->len + manifest->ring.dropped_images;
    if (manifest->unrecorded_images > 0)
        diagnostics_add_loss(diagnostics,
                             "%u process%s could not be recorded: the capture was full or could not be written",
                             manifest->unrecorded_images, manifest->unrecorded_images == 1 ? "" : "es");
    else if (manifest->image_count > accounted)
        diagnostics_add_loss(diagnostics, "the files of %u of the capture's processes are missing",
                             (unsigned)(manifest->image_count - accounted) + capture->missing_files->len);

    static const char *const obstacles[] = {
        [OBSTACLE_NONE] = "never loaded the library (it may be static, or have failed to start)",
        [OBSTACLE_STATIC] = "is statically linked, so the library cannot be loaded into it",
        [OBSTACLE_PRIVILEGED] = "is setuid, setgid or has capabilities, so the loader does not preload into it",
        [OBSTACLE_OTHER_CPU] = "is a program for another processor",
    };
    bool has_first = false;
    EACH_POINTER (struct process, process, capture->processes)
        has_first |= process->pid == manifest->first_pid;
    if (capture->is_growing && !capture_has_running(capture))
        diagnostics_add_loss(diagnostics, "processes are still running, so this is only the recording so far");
    if (capture->has_manifest && !has_first && diagnostics->is_complete)
        diagnostics_add_loss(diagnostics, "%s was not recorded: it %s", intern_field(manifest->program, FILE_NAME_SIZE),
                             obstacles[manifest->obstacle < G_N_ELEMENTS(obstacles) ? manifest->obstacle : 0]);
}

static void explain_size(struct diagnostics *diagnostics, const struct capture *capture)
{
    const struct process *first = capture->processes->len ? capture->processes->pdata[0] : NULL;
    if (!first || !first->file.header.ring_size || (first->file.header.flags & IMAGE_FLATTENED))
        return;
    double ring_size = (double)first->file.header.ring_size;
    double used = (double)(int64_t)capture->manifest.ring.bytes_used;
    if (used > 2 * ring_size)
        diagnostics_add_note(diagnostics,
                             "the ring takes %s, over twice its size of %s: that is too small for so many processes or "
                             "threads, each of which keeps its newest events",
                             format_bytes(used).text, format_bytes(ring_size).text);
}

static void explain_absences(struct diagnostics *diagnostics, const struct capture *capture)
{
    const struct totals *totals = &capture->totals;
    struct rate rate = capture->manifest.rate;
    g_autofree char *too_few = g_strdup_printf(
        "no allocation was sampled at rate %s: the program allocates little or nothing (rate 1 takes every allocation)",
        format_rate(rate).text);
    const char *no_calls = diagnostics->lacks_calls
                               ? "no call was kept"
                               : "no calls were traced: that needs code built with -finstrument-functions";
    const char *no_samples = rate_is_zero(rate)          ? "no allocation was sampled: the rate is 0"
                             : capture_is_exact(capture) ? "the program made no allocations"
                                                         : too_few;
    bool is_empty = totals->calls == 0 && totals->samples == 0 && totals->mappings == 0 && capture->kept_from_ns == 0;
    if (is_empty && diagnostics->is_complete)
        diagnostics_add_warning(diagnostics, "the recording is empty: %s, and %s", no_samples, no_calls);
    else if (is_empty)
        diagnostics_add_warning(diagnostics, "the recording is empty");
    else if (totals->calls == 0 && diagnostics->is_complete && !diagnostics->lacks_calls)
        diagnostics_add_note(diagnostics, "%s", no_calls);
    else if (totals->samples == 0 && diagnostics->is_complete)
        diagnostics_add_note(diagnostics, "%s", no_samples);
}

static void add_omission(struct diagnostics *diagnostics, char *sentence)
{
    diagnostics->lacks_calls |= sentence != NULL;
    if (sentence)
        g_ptr_array_add(diagnostics->warnings, sentence);
}

void diagnostics_gather(struct diagnostics *diagnostics, const struct capture *capture, bool was_replayed)
{
    examine_folder(diagnostics, capture);
    for (const struct check_up *check_up = check_ups; check_up->diagnose; check_up++)
        if (was_replayed || !check_up->needs_replay)
            examine(diagnostics, capture, check_up);
    examine_launches(diagnostics, capture, false);
    examine_launches(diagnostics, capture, true);
    explain_size(diagnostics, capture);
    add_omission(diagnostics, omission_by_filters(capture));
    add_omission(diagnostics, omission_by_holding_back(capture));
    add_omission(diagnostics, omission_by_muting(capture));
    EACH_POINTER (const char, name, capture->muted_names)
        if (!g_ptr_array_find(diagnostics->muted, name, NULL))
            g_ptr_array_add(diagnostics->muted, (void *)name);
    if (!was_replayed) {
        if (capture->threads->len == 0)
            explain_absences(diagnostics, capture);
        return;
    }
    const struct totals *totals = &capture->totals;
    if (totals->deep_stacks)
        diagnostics_add_loss(diagnostics, "backtraces deeper than %s frames lost their outer frames (%s)",
                             format_count(MAX_BACKTRACE_FRAMES).text, format_count((double)totals->deep_stacks).text);
    if (totals->broken_stacks)
        diagnostics_add_note(diagnostics,
                             "backtraces that end at code with no unwind tables, or at the start of a fiber: %s",
                             format_count((double)totals->broken_stacks).text);
    explain_absences(diagnostics, capture);
}

void diagnostics_gather_all(struct diagnostics *diagnostics, const GPtrArray *captures)
{
    EACH_POINTER (struct capture, capture, captures) {
        guint known = diagnostics->warnings->len;
        if (captures->len > 1)
            g_ptr_array_set_size(diagnostics->notes, 0); /* they would repeat */
        diagnostics_gather(diagnostics, capture, true);
        for (guint i = known; i < diagnostics->warnings->len && captures->len > 1; i++) {
            g_autofree char *sentence = diagnostics->warnings->pdata[i];
            diagnostics->warnings->pdata[i] =
                g_strconcat(intern_printable(text_of(capture->path)), ": ", sentence, NULL);
        }
    }
}

void diagnostics_gather_names(struct diagnostics *diagnostics, const struct names *names)
{
    names_list_errors(names, diagnostics->warnings);
}
