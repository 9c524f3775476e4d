/* Checks of the recording's options: a ring that is too small, and the calls that filters and muting left out. */
#include "tool/report/diagnostics/checks.h"

#include "tool/capture/formatting.h"
#include "tool/replay/dropped_calls.h"
#include "tool/report/estimate.h"
#include "tool/symbols/short_names.h"

enum { MAX_MUTED_NAMED = 12 };

static char *check_ring_size(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    const struct process *first = capture->processes->len ? capture->processes->pdata[0] : NULL;
    if (!first || !first->file.header.ring_size || (first->file.header.flags & IMAGE_FLATTENED))
        return NULL;
    double ring_size = (double)first->file.header.ring_size;
    double used = (double)(int64_t)capture->manifest.ring.bytes_used;
    if (used <= 2 * ring_size)
        return NULL;
    return g_strdup_printf("the ring takes %s, over twice its size of %s: that is too small for so many processes or "
                           "threads, each of which keeps its newest events",
                           format_bytes(used).text, format_bytes(ring_size).text);
}

static bool any_has(const struct capture *capture, enum image_condition condition)
{
    EACH_POINTER (struct process, process, capture->processes)
        if (process->file.header.conditions & condition)
            return true;
    return false;
}

static char *check_thinned_to_fit(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    if (!any_has(capture, CONDITION_THINNED_TO_FIT))
        return NULL;
    struct coarseness coarseness = {0};
    coarseness_include(&coarseness, capture);
    return g_strdup_printf("to fit the capture in %s, the rate auto fell to one sample per %s, so later estimates are "
                           "less precise; raise %s",
                           format_bytes((double)capture->manifest.max_size).text,
                           format_bytes(coarseness.mean_bytes).text,
                           capture_is_from_windows(capture) ? "SPALL_ALLOC_MAX_SIZE, or set SPALL_ALLOC_RING"
                                                            : "--max-size, or use --ring");
}

static const char *describe_unseen_name(const struct capture *capture)
{
    return capture_is_from_windows(capture) ? ", a name that no scope had (on Windows it cannot be a function's)"
                                            : ", a name that no call or scope had (a stripped binary has no names)";
}

static void describe_watch(const struct capture *capture, const struct call_filter *filter, GString *text)
{
    uint64_t watched = 0, kept = 0, missing = 0;
    EACH_POINTER (struct process, process, capture->processes) {
        watched += process->file.header.watched_calls;
        kept += process->file.header.kept_calls;
        missing += dropped_calls_missing(process);
    }
    g_string_append_printf(text, "; those outside %s", intern_printable(text_of(filter->watched)));
    if (watched == 0 && !any_has(capture, CONDITION_HAS_WATCHED))
        g_string_append(text, describe_unseen_name(capture));
    else if (watched > 0 && filter->slow_ns)
        g_string_append_printf(text, ", and inside the %s of its %s calls that took under %s",
                               format_count((double)(watched - MIN(kept, watched))).text,
                               format_count((double)watched).text, format_duration((double)filter->slow_ns).text);
    if (missing > 0)
        g_string_append_printf(text, " (counts and medians lack %s of these, whose times are not in the capture)",
                               format_count((double)missing).text);
}

static char *check_filters(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    /* A child rarely has different settings, so describe only the first process that has a filter. */
    EACH_POINTER (struct process, process, capture->processes) {
        const struct call_filter *filter = &process->file.header.filter;
        g_autoptr(GString) text = g_string_new("");
        if (filter->watched[0])
            describe_watch(capture, filter, text);
        if (filter->skipped[0])
            g_string_append_printf(text, "; those of %s%s", intern_printable(text_of(filter->skipped)),
                                   any_has(capture, CONDITION_HAS_SKIPPED) ? "" : describe_unseen_name(capture));
        if (filter->min_duration_ns)
            g_string_append_printf(text, "; those under %s", format_duration((double)filter->min_duration_ns).text);
        if (filter->max_depth)
            g_string_append_printf(text, "; those deeper than %u", filter->max_depth);
        if (text->len > 0)
            return g_strconcat("calls were left out as asked:", text->str + 1, NULL);
    }
    return NULL;
}

static char *check_unfinished_watches(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    return capture->totals.unfinished_watches
               ? g_strdup_printf("a call selected by %s was still running, so only its last part is shown",
                                 capture_is_from_windows(capture) ? "SPALL_ALLOC_KEEP_SLOW" : "--keep-slow")
               : NULL;
}

static char *check_muting(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    const GPtrArray *names = capture->muted_names;
    guint count = 0;
    EACH_POINTER (struct process, process, capture->processes)
        count = MAX(count, process->muted->len);
    if (count == 0)
        return NULL;
    count = names->len ? names->len : count;
    GString *text = g_string_new("");
    g_string_printf(text, "%s tiny, hot function%s muted, and only the first calls were traced",
                    format_count(count).text, count == 1 ? " was" : "s were");
    short_names_append_list(g_string_append(text, names->len ? ": " : ""), names, MAX_MUTED_NAMED);
    if (names->len == 0 || names->len > MAX_MUTED_NAMED)
        g_string_append(text, names->len ? ", and the others that `spall-alloc info` lists"
                                         : " (`spall-alloc info` lists them)");
    return g_string_free(text, FALSE);
}

const struct diagnostics_check diagnostics_option_checks[] = {
    {DIAGNOSTICS_NOTE, .for_capture = check_ring_size},
    {DIAGNOSTICS_NOTE, .for_capture = check_thinned_to_fit},
    {DIAGNOSTICS_OMITTED_CALLS, .for_capture = check_filters},
    {DIAGNOSTICS_OMITTED_CALLS, .for_capture = check_unfinished_watches},
    {DIAGNOSTICS_OMITTED_CALLS, .for_capture = check_muting},
    {0},
};
