#include "analysis/findings.h"

#include <inttypes.h>

#include "analysis/omissions.h"
#include "analysis/process.h"
#include "analysis/wording.h"

enum { MAX_LISTED = 8 };

enum gravity { NOTE, LOSS };

/* Says what is the matter with a process, in words that follow its name, or returns NULL. */
typedef char *diagnosis(const struct process *process);

void findings_init(struct findings *findings)
{
    *findings = (struct findings){true, g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
                                  g_ptr_array_new(), false};
}

void findings_clear(struct findings *findings)
{
    g_ptr_array_unref(findings->warnings);
    g_ptr_array_unref(findings->notes);
    g_ptr_array_unref(findings->muted);
}

#define ADD_SENTENCE(list, format)                                                                                     \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    g_ptr_array_add(list, g_strdup_vprintf(format, arguments));                                                        \
    va_end(arguments)

void findings_add_loss(struct findings *findings, const char *format, ...)
{
    findings->is_complete = false;
    ADD_SENTENCE(findings->warnings, format);
}

void findings_add_warning(struct findings *findings, const char *format, ...)
{
    ADD_SENTENCE(findings->warnings, format);
}

void findings_add_note(struct findings *findings, const char *format, ...)
{
    ADD_SENTENCE(findings->notes, format);
}

static bool has_condition(const struct process *process, enum image_condition condition)
{
    return process->file.header.conditions & condition;
}

static char *diagnose_damage(const struct process *process)
{
    const struct image_index *file = &process->file;
    const char *name = intern_printable(text_of(process->file_name));
    if (file->verdict != PREAMBLE_SOUND)
        return g_strdup_printf("%s has a damaged or truncated header; its sound chunks were read", name);
    if (file->file_size < file->header.committed_size)
        return g_strdup_printf("%s is truncated, at %" PRIu64 " of %" PRIu64 " bytes; its sound chunks were read", name,
                               file->file_size, (uint64_t)file->header.committed_size);
    if (file->damaged_bytes || process->totals.lost_chunks || has_condition(process, CONDITION_COPY_OF_DAMAGE))
        return g_strdup_printf("%s is damaged, and some events are lost; its sound chunks were read", name);
    return process->has_changed ? g_strdup_printf("%s is damaged: it has changed since it was exported", name) : NULL;
}

static char *diagnose_stop(const struct process *process)
{
    const struct image_header *header = &process->file.header;
    struct words when = words_for_duration((double)process->end_ns);
    if (header->stop_reason == STOP_NONE)
        return NULL;
    if (header->stop_reason == STOP_SIZE_CAP)
        return g_strdup_printf("nothing after %s is in the capture, which was full (max size %s)", when.text,
                               words_for_bytes((double)process->capture->manifest.max_size).text);
    return g_strdup_printf("nothing after %s is in the capture, whose file could not be %s (%s)", when.text,
                           header->stop_reason == STOP_FILE_LOST ? "opened again" : "written",
                           g_strerror(header->stop_errno));
}

static char *diagnose_running(const struct process *process)
{
    return process->ending == ENDING_RUNNING ? g_strdup("still running, so this is only the recording so far") : NULL;
}

static char *diagnose_death(const struct process *process)
{
    if (process->ending != ENDING_SIGNAL && process->ending != ENDING_UNKNOWN)
        return NULL;
    g_autofree char *ending = process_describe_ending(process);
    return g_strconcat(ending,
                       has_condition(process, CONDITION_UNMAPPED) ? "; its last events, kept in memory, are lost"
                                                                  : "; the recording is cut off there",
                       NULL);
}

static char *diagnose_unmapped_snapshot(const struct process *process)
{
    return process->ending == ENDING_SNAPSHOT && has_condition(process, CONDITION_UNMAPPED)
               ? g_strdup("its last events were still in memory, and may not be in the snapshot")
               : NULL;
}

static char *diagnose_selection(const struct process *process)
{
    return has_condition(process, CONDITION_NAMES_UNMATCHED)
               ? g_strdup("the spall-alloc command could not read a binary, whose functions then matched no name")
               : NULL;
}

static char *diagnose_watches(const struct process *process)
{
    return process->totals.unfinished_watches
               ? g_strdup("a call that --keep-slow watches was still running, and only its last part is shown")
               : NULL;
}

static char *diagnose_patching(const struct process *process)
{
    return has_condition(process, CONDITION_NOT_PATCHED)
               ? g_strdup("the system would not let its code be changed, so muted functions still called the hooks")
               : NULL;
}

static char *diagnose_unseen_allocator(const struct process *process)
{
    if (has_condition(process, CONDITION_MALLOC_SHADOWED) && !has_condition(process, CONDITION_MALLOC_REACHED))
        return g_strdup("allocations could not be seen, because another malloc comes before ours: an allocator is "
                        "linked into the executable or ahead of libspall-alloc, or the library was loaded late");
    if (has_condition(process, CONDITION_MALLOC_BYPASSED))
        return g_strdup("a library loaded with RTLD_DEEPBIND calls libc's malloc directly, and its allocations, "
                        "frees and calls could not be seen");
    return NULL;
}

static char *diagnose_unwinder(const struct process *process)
{
    return has_condition(process, CONDITION_NO_UNWINDER)
               ? g_strdup("libunwind could not be loaded, so backtraces have one frame")
               : NULL;
}

static char *diagnose_counted_losses(const struct process *process)
{
    static const char *const what[LOSS_KINDS] = {
        [LOSS_CALLS_TOO_DEEP] = "calls nested too deeply to trace",
        [LOSS_IN_SIGNAL_HANDLER] = "events in signal handlers that interrupted the profiler",
        [LOSS_NO_THREAD_STATE] = "events of threads for which there was no memory, or no room under the limit",
        [LOSS_UNTRACKED_SAMPLES] = "samples whose frees could not be watched for, for lack of memory",
        [LOSS_BEFORE_START] = "allocations made before recording could start",
        [LOSS_TEXT_CUT] = "ends of names longer than 4,096 bytes",
        [LOSS_FIBER_FRAMES] = "suspended fibers whose open calls could not be kept",
    };
    GString *text = NULL;
    for (int loss = 0; loss < LOSS_KINDS; loss++) {
        uint64_t count = process->file.header.losses[loss];
        if (count == 0)
            continue;
        text = text ? g_string_append(text, "; ") : g_string_new("dropped: ");
        g_string_append_printf(text, "%s (%s)", what[loss], words_for_count((double)count).text);
    }
    return text ? g_string_free(text, FALSE) : NULL;
}

static char *diagnose_unmapped(const struct process *process)
{
    return has_condition(process, CONDITION_UNMAPPED)
               ? g_strdup("the capture was not mapped (a network or copy-on-write file system, or SPALL_ALLOC_MAP=0), "
                          "so a crash loses each thread's last events")
               : NULL;
}

static char *diagnose_hooks(const struct process *process)
{
    return has_condition(process, CONDITION_HOOKS_SHADOWED) && process->totals.calls == 0
               ? g_strdup("calls could not be traced, because libspall-alloc is linked or loaded after libc, and the "
                          "-finstrument-functions hooks are libc's empty ones")
               : NULL;
}

static char *diagnose_own_tracer(const struct process *process)
{
    return has_condition(process, CONDITION_OWN_HOOKS) ? g_strdup("its calls go to a tracer of its own; `spall-alloc "
                                                                  "export --merge` adds the allocations to that trace")
                                                       : NULL;
}

/* A sentence for each of the first few processes that have the trouble, and one for the rest. */
static void examine(struct findings *findings, const struct capture *capture, diagnosis *diagnose, enum gravity gravity)
{
    void (*add)(struct findings *, const char *, ...) = gravity == LOSS ? findings_add_loss : findings_add_note;
    unsigned count = 0;
    EACH_POINTER (struct process, process, capture->processes) {
        g_autofree char *trouble = diagnose(process);
        if (trouble && count++ < (gravity == LOSS ? MAX_LISTED : 1))
            add(findings, "%s (pid %u): %s", process->name, process->pid, trouble);
    }
    if (gravity == LOSS && count > MAX_LISTED)
        add(findings, "and likewise %u more processes", count - MAX_LISTED);
}

static void examine_launches(struct findings *findings, const struct capture *capture)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) list = g_string_new("");
    bool is_loss = false;
    for (guint i = 0; i < capture->unrecorded_launches->len; i++) {
        const struct unrecorded_launch *launch =
            &g_array_index(capture->unrecorded_launches, struct unrecorded_launch, i);
        /* A program that is only linked with us is not expected to take us into its children. */
        is_loss |= (launch->by->file.header.flags & IMAGE_PRELOADED) || launch->pid == capture->manifest.first_pid;
        if (g_hash_table_add(seen, (void *)launch->path) && g_hash_table_size(seen) <= MAX_LISTED + 1)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "",
                                   g_hash_table_size(seen) <= MAX_LISTED ? launch->path : "and others");
    }
    if (is_loss)
        findings_add_loss(
            findings,
            "started by exec but not recorded (static, setuid, not linked with us, run as another user, or given "
            "an environment without ours): %s",
            list->str);
    else if (list->len)
        findings_add_note(findings, "started but not recorded (`spall-alloc run` follows every child): %s", list->str);
}

static void examine_folder(struct findings *findings, const struct capture *capture)
{
    const struct manifest *manifest = &capture->manifest;
    if (!capture->has_manifest || capture->has_changed_manifest)
        findings_add_loss(findings, "the capture's " MANIFEST_FILE " is damaged or missing");
    if (capture->has_damaged_names)
        findings_add_loss(findings, "the capture's saved names are damaged, so the binaries are needed again");
    if (capture->missing_files->len > 0)
        findings_add_loss(findings, "%u of the capture's files cannot be read, such as %s", capture->missing_files->len,
                          (const char *)capture->missing_files->pdata[0]);
    if (manifest->unrecorded_images > 0)
        findings_add_loss(findings, "%u process%s could not be recorded: the capture was full or could not be written",
                          manifest->unrecorded_images, manifest->unrecorded_images == 1 ? "" : "es");
    else if (manifest->image_count > capture->processes->len + capture->missing_files->len)
        findings_add_loss(findings, "the files of %u of the capture's processes are missing",
                          manifest->image_count - capture->processes->len);

    static const char *const obstacles[] = {
        [OBSTACLE_NONE] = "never loaded the library (it may be static, or have failed to start)",
        [OBSTACLE_STATIC] = "is statically linked, so the library cannot be loaded into it",
        [OBSTACLE_PRIVILEGED] = "is setuid, setgid or has capabilities, so the loader does not preload into it",
        [OBSTACLE_OTHER_CPU] = "is a program for another processor",
    };
    bool has_first = false;
    EACH_POINTER (struct process, process, capture->processes)
        has_first |= process->pid == manifest->first_pid;
    if (capture->has_manifest && !has_first && findings->is_complete)
        findings_add_loss(findings, "%s was not recorded: it %s", intern_field(manifest->program, FILE_NAME_SIZE),
                          obstacles[manifest->obstacle < G_N_ELEMENTS(obstacles) ? manifest->obstacle : 0]);
}

static void explain_absences(struct findings *findings, const struct capture *capture)
{
    const struct totals *totals = &capture->totals;
    struct rate rate = capture->manifest.rate;
    g_autofree char *too_few = g_strdup_printf(
        "no allocation was sampled at rate %s: the program allocates little or nothing (rate 1 takes every allocation)",
        words_for_rate(rate).text);
    const char *no_calls = findings->lacks_calls
                               ? "no call was kept"
                               : "no calls were traced: that needs code built with -finstrument-functions";
    const char *no_samples = rate.kind == RATE_BY_CALLS && rate.value == 0 ? "no allocation was sampled: the rate is 0"
                             : capture_is_exact(capture)                   ? "the program made no allocations"
                                                                           : too_few;
    bool is_empty = totals->calls == 0 && totals->samples == 0 && totals->mappings == 0 && capture->kept_from_ns == 0;
    if (is_empty && findings->is_complete)
        findings_add_warning(findings, "the recording is empty: %s, and %s", no_samples, no_calls);
    else if (is_empty)
        findings_add_warning(findings, "the recording is empty");
    else if (totals->calls == 0 && findings->is_complete && !findings->lacks_calls)
        findings_add_note(findings, "%s", no_calls);
    else if (totals->samples == 0 && findings->is_complete)
        findings_add_note(findings, "%s", no_samples);
}

static void add_omission(struct findings *findings, char *sentence)
{
    findings->lacks_calls |= sentence != NULL;
    if (sentence)
        g_ptr_array_add(findings->warnings, sentence);
}

void findings_gather(struct findings *findings, const struct capture *capture, bool was_replayed)
{
    static diagnosis *const losses[] = {
        diagnose_damage,           diagnose_stop,     diagnose_running,        diagnose_death,
        diagnose_unseen_allocator, diagnose_unwinder, diagnose_counted_losses, diagnose_unmapped_snapshot,
        diagnose_selection,        omission_by_ring,  omission_by_pauses};
    examine_folder(findings, capture);
    for (size_t i = 0; i < G_N_ELEMENTS(losses); i++)
        examine(findings, capture, losses[i], LOSS);
    examine_launches(findings, capture);
    add_omission(findings, omission_by_filters(capture));
    add_omission(findings, omission_by_muting(capture));
    EACH_POINTER (const char, name, capture->muted_names)
        if (!g_ptr_array_find(findings->muted, name, NULL))
            g_ptr_array_add(findings->muted, (void *)name);
    examine(findings, capture, diagnose_patching, NOTE);
    examine(findings, capture, diagnose_unmapped, NOTE);
    examine(findings, capture, diagnose_own_tracer, NOTE);
    if (!was_replayed) {
        if (capture->threads->len == 0)
            explain_absences(findings, capture);
        return;
    }
    const struct totals *totals = &capture->totals;
    examine(findings, capture, diagnose_hooks, LOSS);
    examine(findings, capture, diagnose_watches, NOTE);
    if (totals->deep_stacks)
        findings_add_loss(findings, "backtraces deeper than %s frames lost their outer frames (%s)",
                          words_for_count(MAX_BACKTRACE_FRAMES).text,
                          words_for_count((double)totals->deep_stacks).text);
    if (totals->broken_stacks)
        findings_add_note(findings, "backtraces that end at code with no unwind tables, or at the start of a fiber: %s",
                          words_for_count((double)totals->broken_stacks).text);
    explain_absences(findings, capture);
}

void findings_gather_all(struct findings *findings, const GPtrArray *captures)
{
    EACH_POINTER (struct capture, capture, captures) {
        guint known = findings->warnings->len;
        if (captures->len > 1)
            g_ptr_array_set_size(findings->notes, 0); /* they would repeat */
        findings_gather(findings, capture, true);
        for (guint i = known; i < findings->warnings->len && captures->len > 1; i++) {
            g_autofree char *sentence = findings->warnings->pdata[i];
            findings->warnings->pdata[i] = g_strconcat(intern_printable(text_of(capture->path)), ": ", sentence, NULL);
        }
    }
}

void findings_gather_names(struct findings *findings, const struct names *names)
{
    names_list_problems(names, findings->warnings);
}
