/* Checks of the capture as a whole: its files, and the processes and events that it no longer has or never had. */
#include "tool/report/diagnostics/checks.h"

#include "tool/capture/formatting.h"

static char *check_manifest(const struct diagnostics_input *input)
{
    bool is_damaged = !input->capture->has_manifest || input->capture->has_changed_manifest;
    return is_damaged ? g_strdup("the capture's " MANIFEST_FILE " is damaged or missing") : NULL;
}

static char *check_saved_names(const struct diagnostics_input *input)
{
    if (!input->capture->has_damaged_names)
        return NULL;
    return g_strdup("the capture's saved names are damaged, so the binaries are needed again");
}

static char *check_rss_file(const struct diagnostics_input *input)
{
    return input->capture->has_damaged_rss ? g_strdup("some of the capture's readings of RSS are damaged") : NULL;
}

static char *check_unreadable_files(const struct diagnostics_input *input)
{
    const GPtrArray *files = input->capture->missing_files;
    if (files->len == 0)
        return NULL;
    return g_strdup_printf("%u of the capture's files cannot be read, such as %s", files->len,
                           (const char *)files->pdata[0]);
}

static char *check_dropped_events(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    const struct process *latest = NULL;
    unsigned count = 0;
    EACH_POINTER (struct process, process, capture->processes) {
        count += process->cut.end.ticks != 0;
        if (process->cut.end.ticks && (!latest || process->kept_from_ns > latest->kept_from_ns))
            latest = process;
    }
    if (!latest)
        return NULL;
    g_autofree char *others =
        count > 1 ? g_strdup_printf(", and the oldest of %u more process%s", count - 1, count == 2 ? "" : "es") : NULL;
    return g_strdup_printf(
        "%s (pid %u): the ring of %s has dropped the events before %s%s; blocks that were live then still "
        "count as live and towards the peak, but not as allocated",
        latest->name, latest->pid, format_bytes((double)latest->file.header.ring_size).text,
        format_duration((double)latest->kept_from_ns).text, others ? others : "");
}

static char *check_dropped_processes(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    uint64_t count = capture->manifest.ring.dropped_images;
    return count ? g_strdup_printf("the ring has dropped %s process%s that had ended by %s",
                                   format_count((double)count).text, count == 1 ? "" : "es",
                                   format_duration((double)capture->dropped_until_ns).text)
                 : NULL;
}

static char *check_missing_images(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    const struct manifest *manifest = &capture->manifest;
    const char *advice = capture_is_from_windows(capture) ? ""
                                                          : ". A process that has changed its user or root directory "
                                                            "cannot create its file; start the program as that user";
    if (manifest->unrecorded_images > 0)
        return g_strdup_printf("%u process%s could not be recorded: the capture was full or could not be written%s",
                               manifest->unrecorded_images, manifest->unrecorded_images == 1 ? "" : "es", advice);
    uint64_t accounted = capture->processes->len + capture->missing_files->len + manifest->ring.dropped_images;
    if (manifest->image_count <= accounted)
        return NULL;
    return g_strdup_printf("the files of %u of the capture's processes are missing",
                           (unsigned)(manifest->image_count - accounted) + capture->missing_files->len);
}

static char *check_growing(const struct diagnostics_input *input)
{
    if (!input->capture->is_growing || capture_has_running(input->capture))
        return NULL;
    return g_strdup("processes are still running, so this is only the recording so far");
}

static char *check_first_process(const struct diagnostics_input *input)
{
    static const char *const obstacles[] = {
        [OBSTACLE_NONE] = "never loaded the library (it may be static, or have failed to start)",
        [OBSTACLE_STATIC] = "is statically linked, so the library cannot be loaded into it",
        [OBSTACLE_PRIVILEGED] = "is setuid, setgid or has capabilities, so the loader does not preload into it",
        [OBSTACLE_OTHER_CPU] = "is a program for another processor",
    };
    const struct manifest *manifest = &input->capture->manifest;
    if (!input->capture->has_manifest || input->so_far->affected == ALL_FIGURES)
        return NULL;
    EACH_POINTER (struct process, process, input->capture->processes)
        if (process->pid == manifest->first_pid)
            return NULL;
    return g_strdup_printf("%s was not recorded: it %s", intern_field(manifest->program, FILE_NAME_SIZE),
                           obstacles[manifest->obstacle < G_N_ELEMENTS(obstacles) ? manifest->obstacle : 0]);
}

static unsigned spared_by_ring(const struct process *process, struct window window)
{
    return window.from_ns >= process->kept_from_ns ? ALL_FIGURES : FIGURE_LIVE | FIGURE_NAMES;
}

static unsigned spared_by_dropped_processes(const struct process *process, struct window window)
{
    return window.from_ns > process->capture->dropped_until_ns ? ALL_FIGURES : 0;
}

const struct diagnostics_check diagnostics_capture_checks[] = {
    {DIAGNOSTICS_LOSS, .for_capture = check_manifest},
    {DIAGNOSTICS_LOSS, .for_capture = check_saved_names, .spares = FIGURE_ALLOCATED | FIGURE_LIVE | FIGURE_PEAK},
    {DIAGNOSTICS_LOSS, .for_capture = check_rss_file, .spares = ALL_FIGURES},
    {DIAGNOSTICS_LOSS, .for_capture = check_unreadable_files},
    {DIAGNOSTICS_LOSS, .for_capture = check_dropped_events, .also_spares = spared_by_ring},
    {DIAGNOSTICS_LOSS, .for_capture = check_dropped_processes, .also_spares = spared_by_dropped_processes},
    {DIAGNOSTICS_LOSS, .for_capture = check_missing_images},
    {DIAGNOSTICS_LOSS, .for_capture = check_growing},
    {DIAGNOSTICS_LOSS, .for_capture = check_first_process},
    {0},
};
