#include "tool/report/omissions.h"

#include "tool/capture/formatting.h"

enum { MAX_MUTED_NAMED = 12 };
#define UNSEEN_NAME ", a name that no call or scope had (a stripped binary has no names)"

char *omission_by_ring(const struct capture *capture)
{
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

char *omission_of_processes(const struct capture *capture)
{
    uint64_t count = capture->manifest.ring.dropped_images;
    return count ? g_strdup_printf("the ring has dropped %s process%s that had ended by %s",
                                   format_count((double)count).text, count == 1 ? "" : "es",
                                   format_duration((double)capture->dropped_until_ns).text)
                 : NULL;
}

/* As "from 1 s to 2 s, and 1 more time"; NULL if it never holds. */
static char *describe_stretches(const struct process *process, bool (*holds)(const struct control_note *))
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

char *omission_by_pauses(const struct process *process)
{
    g_autofree char *when = describe_stretches(process, is_paused);
    return when ? g_strdup_printf("recording was paused %s; calls and allocations made meanwhile are not in it", when)
                : NULL;
}

char *omission_by_rate_zero(const struct process *process)
{
    /* A rate that is 0 throughout leaves no figure that could mislead. */
    g_autofree char *when = process->capture->totals.samples ? describe_stretches(process, samples_nothing) : NULL;
    return when ? g_strdup_printf("the rate was 0 %s; allocations made meanwhile are in no estimate", when) : NULL;
}

static bool any_has(const struct capture *capture, enum image_condition condition)
{
    EACH_POINTER (struct process, process, capture->processes)
        if (process->file.header.conditions & condition)
            return true;
    return false;
}

static void describe_watch(const struct capture *capture, const struct call_filter *filter, GString *text)
{
    uint64_t watched = 0, kept = 0;
    EACH_POINTER (struct process, process, capture->processes) {
        watched += process->file.header.watched_calls;
        kept += process->file.header.kept_calls;
    }
    g_string_append_printf(text, "; those outside %s", intern_printable(text_of(filter->watched)));
    if (watched == 0 && !any_has(capture, CONDITION_HAS_WATCHED))
        g_string_append(text, UNSEEN_NAME);
    else if (watched > 0 && filter->slow_ns)
        g_string_append_printf(text, ", and inside the %s of its %s calls that took under %s",
                               format_count((double)(watched - MIN(kept, watched))).text,
                               format_count((double)watched).text, format_duration((double)filter->slow_ns).text);
}

char *omission_by_filters(const struct capture *capture)
{
    /* A child may have been given other settings, but that is rare enough to speak of the first. */
    EACH_POINTER (struct process, process, capture->processes) {
        const struct call_filter *filter = &process->file.header.filter;
        g_autoptr(GString) text = g_string_new("");
        if (filter->watched[0])
            describe_watch(capture, filter, text);
        if (filter->skipped[0])
            g_string_append_printf(text, "; those of %s%s", intern_printable(text_of(filter->skipped)),
                                   any_has(capture, CONDITION_HAS_SKIPPED) ? "" : UNSEEN_NAME);
        if (filter->min_duration_ns)
            g_string_append_printf(text, "; those under %s", format_duration((double)filter->min_duration_ns).text);
        if (filter->max_depth)
            g_string_append_printf(text, "; those deeper than %u", filter->max_depth);
        if (text->len > 0)
            return g_strconcat("calls were left out as asked:", text->str + 1, NULL);
    }
    return NULL;
}

char *omission_by_holding_back(const struct capture *capture)
{
    return capture->totals.unfinished_watches
               ? g_strdup("a call that --keep-slow watches was still running, and only its last part is shown")
               : NULL;
}

char *omission_by_muting(const struct capture *capture)
{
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
    for (guint i = 0; i < MIN(names->len, MAX_MUTED_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : ": ", (const char *)names->pdata[i]);
    if (names->len == 0 || names->len > MAX_MUTED_NAMED)
        g_string_append(text, names->len ? ", and the others that `spall-alloc info` lists"
                                         : " (`spall-alloc info` lists them)");
    return g_string_free(text, FALSE);
}
