#include "tool/capture/process.h"
#include "tool/cli/exports/summary.h"
#include "tool/cli/leak_figures.h"
#include "tool/cli/recording/leaks.h"

enum { MAX_SHOWN_SITES = 3 };

static char *describe_amount(const struct heap_profile *profile, const struct tally *tally, bool is_total)
{
    struct estimate estimate = heap_profile_estimate(profile, tally, METRIC_LOST, is_total, Z_95);
    g_autofree char *interval = is_total && estimate.bytes.low != estimate.bytes.high
                                    ? g_strdup_printf(" (95%%: %s)", format_interval(estimate.bytes, format_bytes).text)
                                    : g_strdup("");
    return g_strdup_printf("%s%s in %s block%s", format_estimate(estimate.bytes, format_bytes).text, interval,
                           format_estimate(estimate.count, format_count).text, plural(estimate.count.value));
}

static void print_sites(const struct heap_profile *profile, const struct heap *heap)
{
    g_autoptr(GPtrArray) rows = heap_rows(heap, METRIC_LOST, SORT_BYTES);
    for (guint i = 0; i < MIN(rows->len, MAX_SHOWN_SITES); i++) {
        const struct row *row = rows->pdata[i];
        const struct group *site = row->group;
        g_autofree char *amount = describe_amount(profile, &row->tally, false);
        g_autofree char *place =
            site->line ? g_strdup_printf(" (%s:%u)", short_path(site->file), site->line) : g_strdup("");
        cli_say("  %s from %.200s%s", amount, site->name, place);
    }
    if (rows->len > MAX_SHOWN_SITES)
        cli_say("  and more from %u other site%s", rows->len - MAX_SHOWN_SITES, plural(rows->len - MAX_SHOWN_SITES));
}

/* False if nothing is lost after all. */
static bool print_losses(struct capture *capture, struct names *names, const struct scan_overview *overview)
{
    struct query query = DEFAULT_QUERY;
    struct heap_profile *profile = heap_profile_new(&query, BY_SITE, false);
    heap_profile_add(profile, capture, names);
    bool has_any = false;
    EACH_POINTER (struct heap, heap, profile->all_heaps) {
        if (heap->totals[METRIC_LOST].samples == 0)
            continue;
        g_autofree char *amount = describe_amount(profile, &heap->totals[METRIC_LOST], true);
        cli_say("lost%s%s: %s%s", heap == &profile->heaps[MEMORY_HEAP] ? "" : " in the pool ",
                heap == &profile->heaps[MEMORY_HEAP] ? ""
                : heap->pool                         ? heap->pool
                                                     : "with no name",
                overview->is_lower_bound ? "at least " : "", amount);
        print_sites(profile, heap);
        has_any = true;
    }
    heap_profile_free(profile);
    return has_any;
}

static const char *describe_no_losses(const struct capture *capture, const struct scan_overview *overview)
{
    EACH_POINTER (const struct process, process, capture->processes)
        if (process_was_attached(process))
            return "no block that was recorded since the attach was found lost; ";
    return capture_is_exact(capture) && !overview->is_lower_bound ? "nothing is lost; "
                                                                  : "no sampled block was found lost; ";
}

void leaks_print_summary(struct capture *capture, struct names *names)
{
    struct scan_overview overview = {0};
    scan_overview_add(&overview, capture);
    bool was_asked = overview.unscanned && (overview.example->file.header.flags & IMAGE_SCANS_AT_EXIT);
    g_autofree char *unscanned =
        was_asked && (!overview.is_of_running || overview.failure) ? describe_unscanned(&overview) : NULL;
    if (unscanned)
        cli_say("warning: %s", unscanned);
    if (!overview.scanned)
        return;
    bool has_losses = overview.with_losses && print_losses(capture, names, &overview);
    g_autofree char *path = summary_shell_path(capture->path);
    g_autofree char *processes =
        overview.scanned > 1 ? g_strdup_printf(" of %u processes", overview.scanned) : g_strdup("");
    cli_say("%sthe leak scan read %s%s, and paused %s for %s%s; try: spall-alloc report %s %s",
            has_losses ? "" : describe_no_losses(capture, &overview), format_bytes((double)overview.scanned_bytes).text,
            processes, overview.scanned > 1 ? "each" : "the program", overview.scanned > 1 ? "at most " : "",
            format_duration((double)overview.longest_pause_ns).text, path,
            has_losses ? "--metric lost --by stack" : "--by holder");
}
