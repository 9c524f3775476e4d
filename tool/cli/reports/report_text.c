#include "tool/cli/reports/report.h"

#include <math.h>
#include <stdio.h>

#include "tool/cli/leak_figures.h"

enum { CHART_HEIGHT = 3, CHART_STEPS = 8, DEFAULT_TOP_MAPPINGS = 3 };
/* Branches under this share of the total are left out of a tree in text, unless --top is 0. */
#define SMALLEST_BRANCH 0.01

static void print_totals(const struct report *report)
{
    const struct heap_profile *profile = report->profile;
    g_autofree char *peak =
        profile->capture_count > 1
            ? g_strdup("sum of the peaks")
            : g_strdup_printf("peak, at %s", format_duration((double)profile->heaps[0].peak_ns).text);
    g_autofree char *churn =
        g_strdup_printf("freed within %s", format_duration((double)profile->query->short_lifetime_ns).text);
    const char *titles[] = {[METRIC_ALLOCATED] = "allocated",
                            [METRIC_PEAK] = peak,
                            [METRIC_LIVE] = profile->grouping == BY_HOLDER ? "live at the scan" : "live at the end",
                            [METRIC_CHURN] = churn,
                            [METRIC_LOST] = profile->scans.is_lower_bound ? "lost, at least" : "lost"};
    const enum metric order[] = {METRIC_ALLOCATED, METRIC_PEAK, METRIC_LIVE, METRIC_CHURN, METRIC_LOST};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        if (!heap_profile_has(profile, order[i]))
            continue;
        struct estimate total = heap_profile_total(report->profile, &profile->heaps[0], order[i]);
        printf("%-21s%s%11s%s in %11s block%s", titles[order[i]], style(STYLE_BOLD),
               format_estimate(total.bytes, format_bytes).text, style(STYLE_PLAIN),
               format_estimate(total.count, format_count).text, plural(total.count.value));
        if (profile->coarseness.is_sampled)
            printf("  %s(%s)%s", style(STYLE_DIM), format_interval(total.bytes, format_bytes).text, style(STYLE_PLAIN));
        putchar('\n');
    }
    print_kinds_of_loss(profile);
}

static bool can_show_blocks(void)
{
    const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *locale = g_getenv(variables[i]);
        if (locale && locale[0])
            return strcasestr(locale, "utf") != NULL;
    }
    return false;
}

static void print_chart(const struct heap_profile *profile)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    const char *const *glyphs = can_show_blocks() ? blocks : letters;
    const struct heap *heap = &profile->heaps[0];
    for (int line = CHART_HEIGHT - 1; line >= 0; line--) {
        printf("%11s |", line == CHART_HEIGHT - 1 ? format_bytes(heap->peak_bytes).text : line ? "" : "0");
        for (int column = 0; column < CHART_COLUMNS; column++) {
            double steps = heap->chart[column] < 0.5
                               ? 0
                               : ceil(heap->chart[column] / heap->peak_bytes * CHART_HEIGHT * CHART_STEPS);
            fputs(glyphs[(int)CLAMP(steps - line * CHART_STEPS, 0, CHART_STEPS)], stdout);
        }
        putchar('\n');
    }
    printf("%13s%-24s%-16s%24s\n", "", format_duration((double)profile->shown.from_ns).text, "live heap",
           format_duration((double)profile->shown.to_ns).text);
}

/* NOLINTNEXTLINE(misc-no-recursion): a call tree's depth is bounded */
static void print_branches(const struct report *report, const struct tree_node *node, const struct tally *total,
                           int depth)
{
    enum sort_order order = report->context->sort;
    unsigned left_out = 0;
    EACH_POINTER (struct tree_node, child, node->children)
        expect_name(child->function);
    EACH_POINTER (struct tree_node, child, node->children) {
        if (report->context->top != UINT64_MAX &&
            tally_amount(&child->tally, order) < SMALLEST_BRANCH * tally_amount(total, order)) {
            left_out++;
            continue;
        }
        print_row_figures(report_estimate(report, &child->tally), total->bytes.estimate,
                          report->profile->coarseness.is_sampled);
        printf("%*s", depth, "");
        print_group(&(struct group){.name = child->function}, BY_SITE);
        print_branches(report, child, total, depth + 1);
    }
    if (left_out)
        printf("%s%*s(%u more, each under 1%%)%s\n", style(STYLE_DIM),
               depth + (report->profile->coarseness.is_sampled ? 54 : 31), "", left_out, style(STYLE_PLAIN));
}

static void print_heap(const struct report *report, const struct heap *heap, uint64_t top)
{
    const struct heap_profile *profile = report->profile;
    enum metric metric = report->context->metric;
    g_autofree char *heading = g_strdup_printf(
        "%s, by %s", metric_names[metric], report_has_one_tree(report) ? "caller" : grouping_names[profile->grouping]);
    print_row_heading(heading, profile->coarseness.is_sampled);
    if (!report->is_tree) {
        print_rows(profile, heap, metric, report->context->sort, top);
        return;
    }
    g_autoptr(GPtrArray) rows = heap_rows(heap, metric, report->context->sort);
    double total_bytes = heap->totals[metric].bytes.estimate;
    guint step = report_has_one_tree(report) ? rows->len : 1;
    for (guint i = 0; i < MIN(rows->len, top); i += step) {
        struct row *const *first = (struct row *const *)rows->pdata + i;
        if (!report_has_one_tree(report)) {
            print_row_figures(report_estimate(report, &(*first)->tally), total_bytes, profile->coarseness.is_sampled);
            print_row_group(*first, profile->grouping);
        }
        struct tree_node *root = report_tree(report, first, step);
        print_branches(report, root, &heap->totals[metric], report_has_one_tree(report) ? 0 : 2);
        call_tree_free(root);
    }
    if (!report_has_one_tree(report) && rows->len > top)
        printf("and %s more (--top 0 shows all)\n", format_count((double)(rows->len - top)).text);
}

static void print_rss(const struct report *report, int moment)
{
    const struct footprint *footprint = &report->profile->footprint;
    const struct gauge_reading *reading = &footprint->readings[moment];
    const struct footprint_level *level = &footprint->levels[moment];
    bool is_jemalloc = reading->bytes[GAUGE_RESIDENT] != GAUGE_UNKNOWN;
    double overhead = footprint_overhead(footprint, moment);
    double rest =
        (double)reading->bytes[GAUGE_RSS] - level->requested.bytes.estimate - MAX(overhead, 0) - level->mapped;
    const char *about = process_is_exact(footprint->process) ? "" : "~";
    g_autofree char *title = g_strdup_printf("%s RSS, at %s", moment == FOOTPRINT_LARGEST ? "top" : "last",
                                             format_duration((double)reading->time_ns).text);
    printf("%-21s%s%11s%s: %s%s requested", title, style(STYLE_BOLD),
           format_bytes((double)reading->bytes[GAUGE_RSS]).text, style(STYLE_PLAIN), about,
           format_bytes(level->requested.bytes.estimate).text);
    if (overhead >= 0)
        printf(", %s%s %s", about, format_bytes(overhead).text, is_jemalloc ? "overhead" : "headers (est.)");
    if (level->mapped > 0)
        printf(", %s mmap", format_bytes(level->mapped).text);
    printf(", %s%s %s", about, format_bytes(fabs(rest)).text, rest < 0 ? "of it not resident" : "other");
    if (footprint->process->capture->processes->len > 1)
        printf(" (%s %u%s)", footprint->process->name, footprint->process->pid,
               footprint->process->file.header.flags & IMAGE_FORKED && !footprint->process->ancestry.is_heir
                   ? "; inherited memory counts as other"
                   : "");
    putchar('\n');
    if (is_jemalloc)
        printf("%-21s%11s allocated, %s active, %s resident, %s retained\n", "  jemalloc",
               format_bytes((double)reading->bytes[GAUGE_ALLOCATED]).text,
               format_bytes((double)reading->bytes[GAUGE_ACTIVE]).text,
               format_bytes((double)reading->bytes[GAUGE_RESIDENT]).text,
               format_bytes((double)reading->bytes[GAUGE_RETAINED]).text);
}

static void print_rss_gaps(const struct report *report)
{
    g_autoptr(GArray) gaps = footprint_gaps(&report->profile->footprint, report->context->query.window);
    uint64_t total_ns = 0;
    struct period longest = {0};
    for (guint i = 0; i < gaps->len; i++) {
        struct period gap = g_array_index(gaps, struct period, i);
        total_ns += gap.to_ns - gap.from_ns;
        longest = gap.to_ns - gap.from_ns > longest.to_ns - longest.from_ns ? gap : longest;
    }
    if (gaps->len > 0)
        printf("%-21s%11s: no reading from %s to %s%s\n", "RSS unknown for", format_duration((double)total_ns).text,
               format_duration((double)longest.from_ns).text, format_duration((double)longest.to_ns).text,
               gaps->len > 1 ? ", and at other times" : "");
}

static void print_footprint(const struct report *report)
{
    const struct gauge_reading *readings = report->profile->footprint.readings;
    if (report->profile->capture_count > 1 || !report->profile->footprint.process)
        return;
    print_rss(report, FOOTPRINT_LARGEST);
    if (readings[FOOTPRINT_LAST].time_ns != readings[FOOTPRINT_LARGEST].time_ns)
        print_rss(report, FOOTPRINT_LAST);
    print_rss_gaps(report);
}

static void print_other_heaps(const struct report *report)
{
    const struct heap *mappings = &report->profile->heaps[MEMORY_MAPPING];
    enum metric metric = report->context->metric;
    uint64_t top = report->context->top;
    EACH_POINTER (struct heap, heap, report->profile->all_heaps) {
        if (heap == &report->profile->heaps[MEMORY_HEAP] || heap == mappings || heap->totals[metric].samples == 0)
            continue;
        printf("\n%s%s, which %s not in the totals: %s %s\n", heap->pool ? "Pool " : "Blocks of custom allocators",
               heap->pool ? heap->pool : "", heap->pool ? "is" : "are", metric_names[metric],
               format_estimate(heap_profile_total(report->profile, heap, metric).bytes, format_bytes).text);
        print_heap(report, heap, top);
    }
    if (mappings->totals[metric].samples == 0)
        return;
    struct heap_profile exact;
    struct report of_mappings = report_of_mappings(report, &exact);
    printf("\nAnonymous mappings, which are not in the totals: %s %s\n", metric_names[metric],
           format_bytes(mappings->totals[metric].bytes.estimate).text);
    print_heap(&of_mappings, mappings, report->context->has_top ? top : DEFAULT_TOP_MAPPINGS);
}

void report_print_text(const struct report *report)
{
    const struct heap_profile *profile = report->profile;
    const struct heap *heap = &profile->heaps[MEMORY_HEAP];
    if (profile->coarseness.is_sampled)
        printf("Estimates (~) from %s samples, with 95%% intervals.\n",
               format_count((double)heap->totals[METRIC_ALLOCATED].samples).text);
    else
        puts(diagnostics_describe_exactness(&report->context->diagnostics));
    print_totals(report);
    print_footprint(report);
    putchar('\n');
    if (profile->capture_count == 1 && heap->peak_bytes > 0 && heap_profile_has(profile, METRIC_PEAK))
        print_chart(profile);
    print_heap(report, heap, report->context->top);
    print_other_heaps(report);
    print_ignored(profile, report->context->metric);
    print_diagnostics(&report->context->diagnostics, HEAP_FIGURES);
}
