#include "tool/cli/exports/summary.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/capture/formatting.h"
#include "tool/cli/cli.h"
#include "tool/cli/exports/export.h"
#include "tool/cli/recording/leaks.h"

static const char *relative_path(const char *path)
{
    g_autofree char *folder = g_get_current_dir();
    size_t length = strlen(folder);
    return g_str_has_prefix(path, folder) && path[length] == '/' && path[length + 1] != '-' ? path + length + 1 : path;
}

char *summary_shell_path(const char *path)
{
    path = relative_path(path);
    bool is_plain = path[strspn(path, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._+-")] == '\0';
    return is_plain ? g_strdup(path) : g_shell_quote(path);
}

static void print_totals(const struct capture *capture)
{
    const struct totals *totals = &capture->totals;
    const char *about = capture_is_exact(capture) ? "" : "about ";
    g_autoptr(GString) line = g_string_new("");
    g_string_printf(line, "%s call%s and %s allocation sample%s in %s", format_count((double)totals->calls).text,
                    plural((double)totals->calls), format_count((double)totals->samples).text,
                    plural((double)totals->samples), format_duration((double)capture_duration(capture)).text);
    if (capture->processes->len > 1)
        g_string_append_printf(line, ", from %u processes", capture->processes->len);
    if (totals->count > 0)
        g_string_append_printf(line, "; %s%s allocated in %s%s block%s", about, format_bytes(totals->bytes).text, about,
                               format_count(about[0] ? to_three_digits(totals->count) : totals->count).text,
                               plural(totals->count));
    cli_say("%s", line->str);
}

/* If the capture was not replayed, the number of calls is estimated from the size of its files. */
static void suggest_muting(const struct capture *capture, bool was_replayed)
{
    const double call_cost_ns = 30, call_size = 6, many = 1e6, noticeable = 0.2;
    double calls = (double)capture->totals.calls;
    EACH_POINTER (struct process, process, capture->processes) {
        const struct image_header *header = &process->file.header;
        if (header->filter.mutes)
            return;
        if (!was_replayed && (header->conditions & CONDITION_HAS_SPANS) &&
            (header->thinning.mean_bytes > 0 || header->rate.kind == RATE_AUTO || header->rate.value == 0))
            calls += (double)process->file.file_size / call_size;
    }
    if (calls >= many &&
        calls * call_cost_ns > noticeable * (double)(capture_duration(capture) - capture->kept_from_ns))
        cli_say("tracing so many calls took much of the run; %s stops tracing short, hot functions",
                capture_is_from_windows(capture) ? "SPALL_ALLOC_MUTE=1" : "--mute (SPALL_ALLOC_MUTE=1)");
}

/* Without `run`, the last process to end exports again by itself. */
static void mention_background(const struct capture *capture, const char *shown)
{
    if ((capture->manifest.flags & MANIFEST_SUPERVISED) && (capture_has_running(capture) || capture->is_growing))
        cli_say("processes are still running in the background and go on recording; once they have ended, run: "
                "spall-alloc export %s -o FILE.spall",
                shown);
}

/* `timeline` is NULL if none was written. */
static void print_summary(const struct capture *capture, const struct diagnostics *diagnostics, const char *timeline)
{
    if (timeline)
        print_totals(capture);
    cli_say_diagnostics(diagnostics);
    suggest_muting(capture, timeline != NULL);
    g_autofree char *shown = summary_shell_path(capture->path);
    mention_background(capture, shown);
    if (timeline)
        cli_say("open %s in a spall viewer, or try: spall-alloc view %s; spall-alloc report %s",
                relative_path(timeline), shown, shown);
    else
        cli_say("recorded %s; for a timeline, run: spall-alloc export %s -o FILE.spall",
                format_bytes((double)capture->size).text, shown);
}

/* Two processes of a recording may both export as they exit. The lock makes them take turns, so that the timeline
 * that is written last has the newest events. Returns a descriptor to close, or -1. */
static int lock_for_export(const char *capture_path)
{
    g_autofree char *path = g_build_filename(capture_path, MANIFEST_FILE, NULL);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) {
        /* Stops a new recording with the same name from renaming the capture during the export. */
        os_file_lock(fd, FILE_LOCK_BEING_READ);
        flock(fd, LOCK_EX);
    }
    return fd;
}

static bool export_capture(struct names *names, const char *capture_path, const char *timeline, uint64_t max_spall_size,
                           bool is_quiet)
{
    struct capture *capture = cli_open_capture(capture_path, names);
    if (!capture)
        return false;
    struct diagnostics diagnostics;
    diagnostics_init(&diagnostics);
    g_autoptr(GPtrArray) captures = g_ptr_array_new();
    g_ptr_array_add(captures, capture);
    struct export_job job = {.captures = captures,
                             .names = names,
                             .query = DEFAULT_QUERY,
                             .max_spall_size = max_spall_size,
                             .infers_spans = true,
                             .diagnostics = &diagnostics};
    bool is_exported = timeline && export_to_file(&job, export_spall, timeline);
    if (!is_exported && diagnostics.warnings->len == 0)
        diagnostics_gather(&diagnostics, capture, false);
    if (!is_quiet)
        print_summary(capture, &diagnostics, is_exported ? timeline : NULL);
    if (!is_quiet)
        leaks_print_summary(capture, names);
    diagnostics_clear(&diagnostics);
    capture_close(capture);
    return is_exported || !timeline;
}

/* Frees `names`. */
static bool export_under_lock(struct names *names, const char *capture_path, const char *timeline,
                              uint64_t max_spall_size, bool is_quiet)
{
    int lock = lock_for_export(capture_path);
    bool is_done = export_capture(names, capture_path, timeline, max_spall_size, is_quiet);
    if (lock >= 0)
        close(lock);
    names_free(names);
    return is_done;
}

bool export_and_summarize(const char *capture_path, const char *timeline, uint64_t max_spall_size)
{
    return export_under_lock(names_new(), capture_path, timeline, max_spall_size, false);
}

bool export_and_summarize_with(struct names *names, const char *capture_path, const char *timeline,
                               uint64_t max_spall_size)
{
    return export_under_lock(names, capture_path, timeline, max_spall_size, false);
}

bool export_quietly(const char *capture_path, const char *timeline, uint64_t max_spall_size)
{
    return export_under_lock(names_new(), capture_path, timeline, max_spall_size, true);
}
