/* Checks of one process's recording: damage, how it ended, pauses, and what the library could not record. */
#include "tool/report/diagnostics/checks.h"

#include <inttypes.h>

#include "tool/capture/formatting.h"
#include "tool/capture/process.h"
#include "tool/report/diagnostics/spared.h"

static bool has_condition(const struct process *process, enum image_condition condition)
{
    return process->file.header.conditions & condition;
}

static char *check_damage(const struct process *process)
{
    const struct image_index *file = &process->file;
    const char *name = intern_printable(text_of(process->file_name));
    if (file->status != PREAMBLE_VALID)
        return g_strdup_printf("%s has a damaged or truncated header; its valid chunks were read", name);
    if (file->file_size < file->header.committed_size)
        return g_strdup_printf("%s is truncated, at %" PRIu64 " of %" PRIu64 " bytes; its valid chunks were read", name,
                               file->file_size, (uint64_t)file->header.committed_size);
    if (file->damaged_bytes || process->totals.lost_chunks || has_condition(process, CONDITION_COPY_OF_DAMAGE))
        return g_strdup_printf("%s is damaged, and some events are lost; its valid chunks were read", name);
    return process->has_changed ? g_strdup_printf("%s is damaged: it has changed since it was exported", name) : NULL;
}

static char *check_stop(const struct process *process)
{
    const struct image_header *header = &process->file.header;
    struct formatted when = format_duration((double)process->end_ns);
    if (header->stop_reason == STOP_NONE)
        return NULL;
    const char *advice = capture_is_from_windows(process->capture)
                             ? "; SPALL_ALLOC_RING keeps the newest events instead"
                             : "; --ring keeps the newest events instead";
    if (header->stop_reason == STOP_SIZE_CAP)
        return g_strdup_printf("nothing after %s is in the capture, which was full (max size %s)%s", when.text,
                               format_bytes((double)process->capture->manifest.max_size).text,
                               header->ring_size ? "" : advice);
    return g_strdup_printf("nothing after %s is in the capture, whose file could not be %s (%s)", when.text,
                           header->stop_reason == STOP_FILE_LOST ? "opened again" : "written",
                           g_strerror(header->stop_errno));
}

static char *check_running(const struct process *process)
{
    return process->ending == ENDING_RUNNING ? g_strdup("still running, so this is only the recording so far") : NULL;
}

static char *check_abnormal_end(const struct process *process)
{
    if (process->ending != ENDING_SIGNAL && process->ending != ENDING_UNKNOWN)
        return NULL;
    g_autofree char *ending = process_describe_ending(process);
    return g_strconcat(ending,
                       has_condition(process, CONDITION_UNMAPPED) ? "; its last events, kept in memory, are lost"
                                                                  : "; the recording is cut off there",
                       NULL);
}

static char *check_hidden_allocator(const struct process *process)
{
    bool is_shadowed =
        has_condition(process, CONDITION_MALLOC_SHADOWED) && !has_condition(process, CONDITION_MALLOC_REACHED);
    if (is_shadowed && capture_is_from_windows(process->capture))
        return g_strdup("allocations could not be seen, because the executable has a malloc of its own linked in");
    if (is_shadowed)
        return g_strdup("allocations could not be seen, because another malloc takes precedence over the profiler's: "
                        "an allocator or a sanitizer (such as clang's ASan) is linked into the executable or ahead of "
                        "libspall-alloc, or the library was loaded late");
    if (has_condition(process, CONDITION_MALLOC_BYPASSED))
        return g_strdup("a library loaded with RTLD_DEEPBIND calls libc directly, so some of its allocations, "
                        "mappings or calls could not be seen");
    return NULL;
}

static char *check_unwinder(const struct process *process)
{
    return has_condition(process, CONDITION_NO_UNWINDER)
               ? g_strdup(process->file.header.flags & IMAGE_FORKED
                              ? "libunwind could not be loaded, or another thread was inside it at the fork, so "
                                "backtraces may be cut short"
                              : "libunwind could not be loaded, so backtraces have one frame")
               : NULL;
}

static char *check_counted_losses(const struct process *process)
{
    static const char *const what[LOSS_KINDS] = {
        [LOSS_CALLS_TOO_DEEP] = "calls nested too deeply to trace",
        [LOSS_IN_SIGNAL_HANDLER] = "events in signal handlers that interrupted the profiler",
        [LOSS_NO_THREAD_STATE] = "events of threads for which there was no memory, or no room under the limit",
        [LOSS_UNTRACKED_SAMPLES] = "samples whose frees could not be tracked, for lack of memory",
        [LOSS_BEFORE_START] = "allocations made before recording could start",
        [LOSS_TEXT_CUT] = "ends of names longer than 4,096 bytes",
        [LOSS_FIBER_FRAMES] = "suspended fibers whose open calls could not be kept",
        [LOSS_MISSED_FREES] = "frees that bypassed the profiler, noticed when the address was allocated again",
    };
    GString *text = NULL;
    for (int loss = 0; loss < LOSS_KINDS; loss++) {
        uint64_t count = process->file.header.losses[loss];
        if (count == 0)
            continue;
        text = text ? g_string_append(text, "; ") : g_string_new("dropped: ");
        g_string_append_printf(text, "%s (%s)", what[loss], format_count((double)count).text);
    }
    return text ? g_string_free(text, FALSE) : NULL;
}

static char *check_unmapped_snapshot(const struct process *process)
{
    return process->ending == ENDING_SNAPSHOT && has_condition(process, CONDITION_UNMAPPED)
               ? g_strdup("its last events were still in memory, and may not be in the snapshot")
               : NULL;
}

static char *check_selection(const struct process *process)
{
    return has_condition(process, CONDITION_NAMES_UNMATCHED)
               ? g_strdup("the spall-alloc command could not read a binary, so the call filters matched none of its "
                          "functions")
               : NULL;
}

static char *check_hooks(const struct process *process)
{
    return has_condition(process, CONDITION_HOOKS_SHADOWED) && process->totals.calls == 0
               ? g_strdup("calls could not be traced, because libspall-alloc is linked or loaded after libc, and the "
                          "-finstrument-functions hooks are libc's empty ones")
               : NULL;
}

static char *check_patching(const struct process *process)
{
    return has_condition(process, CONDITION_NOT_PATCHED)
               ? g_strdup("the system would not let its code be changed, so muted functions still called the hooks")
               : NULL;
}

static char *check_unmapped(const struct process *process)
{
    return has_condition(process, CONDITION_UNMAPPED) ? g_strdup("the capture was not mapped into memory (a network or "
                                                                 "copy-on-write file system, or SPALL_ALLOC_MAP=0), "
                                                                 "so a crash loses each thread's last events")
                                                      : NULL;
}

static char *check_own_tracer(const struct process *process)
{
    return has_condition(process, CONDITION_OWN_HOOKS) ? g_strdup("the program has its own call tracer; `spall-alloc "
                                                                  "export --merge` adds the allocations to that trace")
                                                       : NULL;
}

/* When `holds` was true, as "from 1 s to 2 s, and 1 more time". NULL if it never was. */
static char *describe_periods(const struct process *process, bool (*holds)(const struct control_note *))
{
    const struct control_note start = {process->start_ns, process->file.header.rate, false};
    unsigned count = 0;
    uint64_t first_ns = 0, first_end_ns = UINT64_MAX;
    bool held = false;
    for (guint i = 0; i <= process->control_notes->len; i++) {
        const struct control_note *note =
            i ? &g_array_index(process->control_notes, struct control_note, i - 1) : &start;
        if (holds(note) && !held && count++ == 0)
            first_ns = note->time_ns;
        else if (!holds(note) && held && count == 1)
            first_end_ns = note->time_ns;
        held = holds(note);
    }
    if (count == 0)
        return NULL;
    g_autofree char *others = count > 1 ? g_strdup_printf(", and %u more time%s", count - 1, plural(count - 1)) : NULL;
    return g_strdup_printf("from %s to %s%s", format_duration((double)first_ns).text,
                           first_end_ns == UINT64_MAX ? "the end" : format_duration((double)first_end_ns).text,
                           others ? others : "");
}

static bool is_paused(const struct control_note *note)
{
    return note->is_paused;
}

static bool samples_nothing(const struct control_note *note)
{
    return rate_is_zero(note->rate);
}

static char *check_pauses(const struct process *process)
{
    g_autofree char *when = describe_periods(process, is_paused);
    return when ? g_strdup_printf("recording was paused %s; calls and allocations made meanwhile are not in it", when)
                : NULL;
}

static char *check_rate_zero(const struct process *process)
{
    /* If the rate was always 0 there are no estimates, so none can mislead. */
    g_autofree char *when = process->capture->totals.samples ? describe_periods(process, samples_nothing) : NULL;
    return when ? g_strdup_printf("the rate was 0 %s; the estimates leave out the allocations made meanwhile", when)
                : NULL;
}

const struct diagnostics_check diagnostics_process_checks[] = {
    {DIAGNOSTICS_LOSS, .for_process = check_damage},
    {DIAGNOSTICS_LOSS, .for_process = check_stop},
    {DIAGNOSTICS_LOSS, .for_process = check_running, .also_spares = spared_by_running},
    {DIAGNOSTICS_LOSS, .for_process = check_abnormal_end},
    {DIAGNOSTICS_LOSS, .for_process = check_hidden_allocator, .also_spares = spared_by_other_malloc},
    {DIAGNOSTICS_LOSS, .for_process = check_unwinder, .spares = ALL_FIGURES & ~FIGURE_NAMES},
    {DIAGNOSTICS_LOSS, .for_process = check_counted_losses, .also_spares = spared_by_counted_losses},
    {DIAGNOSTICS_LOSS, .for_process = check_unmapped_snapshot},
    {DIAGNOSTICS_LOSS, .for_process = check_selection, .spares = HEAP_FIGURES},
    {DIAGNOSTICS_LOSS, .for_process = check_pauses, .also_spares = spared_by_pauses},
    {DIAGNOSTICS_LOSS, .for_process = check_rate_zero, .needs = DIAGNOSTICS_NEEDS_REPLAY, .spares = FIGURE_CALLS,
     .also_spares = spared_by_pauses},
    {DIAGNOSTICS_LOSS, .for_process = check_hooks, .needs = DIAGNOSTICS_NEEDS_REPLAY, .spares = HEAP_FIGURES},
    {DIAGNOSTICS_NOTE, .for_process = check_patching},
    {DIAGNOSTICS_NOTE, .for_process = check_unmapped},
    {DIAGNOSTICS_NOTE, .for_process = check_own_tracer},
    {0},
};
