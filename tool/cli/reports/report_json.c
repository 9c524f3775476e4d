#include "tool/cli/reports/report.h"

#include "tool/cli/leak_figures.h"

/* NOLINTNEXTLINE(misc-no-recursion): a call tree's depth is bounded */
static void describe_branches(const struct report *report, const struct tree_node *node, json_object *array)
{
    EACH_POINTER (struct tree_node, child, node->children) {
        json_object *object = json_append_object(array);
        json_set_group(object, &(struct group){.name = child->function, .file = child->file}, BY_SITE);
        json_set_figures(object, report_estimate(report, &child->tally), child->tally.samples);
        describe_branches(report, child, json_set_array(object, "children"));
    }
}

static void describe_rows(const struct report *report, const struct heap *heap, json_object *array)
{
    g_autoptr(GPtrArray) rows = heap_rows(heap, report->context->metric, report->context->sort);
    guint step = report_has_one_tree(report) ? rows->len : 1;
    for (guint i = 0; i < MIN(rows->len, report->context->top); i += step) {
        struct row *const *first = (struct row *const *)rows->pdata + i;
        json_object *object = report_has_one_tree(report) ? NULL : json_append_object(array);
        if (object) {
            json_set_row_group(object, *first, report->profile->grouping);
            json_set_figures(object, report_estimate(report, &(*first)->tally), (*first)->tally.samples);
        }
        if (report->is_tree) {
            struct tree_node *root = report_tree(report, first, step);
            describe_branches(report, root, object ? json_set_array(object, "children") : array);
            call_tree_free(root);
        }
    }
}

static void describe_heap(const struct report *report, const struct heap *heap, json_object *object)
{
    enum metric asked = report->context->metric;
    json_set_figures(json_set_object(object, "total"), heap_profile_total(report->profile, heap, asked),
                     heap->totals[asked].samples);
    json_object *totals = json_set_object(object, "totals");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (heap_profile_has(report->profile, metric))
            json_set_figures(json_set_object(totals, metric_names[metric]),
                             heap_profile_total(report->profile, heap, metric), heap->totals[metric].samples);
    if (report->profile->capture_count == 1 && heap_profile_has(report->profile, METRIC_PEAK))
        json_set_count(object, "peak_ns", heap->peak_ns);
    describe_rows(report, heap, json_set_array(object, "rows"));
}

static void describe_reading(const struct gauge_reading *reading, json_object *object)
{
    static const char *const keys[GAUGE_KINDS] = {"rss", "allocated", "active", "resident", "retained"};
    json_set_count(object, "time_ns", reading->time_ns);
    for (int gauge = 0; gauge < GAUGE_KINDS; gauge++)
        if (reading->bytes[gauge] != GAUGE_UNKNOWN)
            json_set_count(object, keys[gauge], reading->bytes[gauge]);
}

static void describe_footprint(const struct report *report, json_object *object)
{
    const struct footprint *footprint = &report->profile->footprint;
    json_set_count(object, "pid", footprint->process->pid);
    for (int moment = 0; moment < FOOTPRINT_MOMENTS; moment++) {
        json_object *then = json_set_object(object, moment == FOOTPRINT_LARGEST ? "top" : "last");
        describe_reading(&footprint->readings[moment], then);
        json_set_interval(then, "requested", report_requested(report, moment).bytes);
        if (footprint_overhead(footprint, moment) >= 0)
            json_set_estimate(then, "overhead", footprint_overhead(footprint, moment));
        json_set_estimate(then, "mapped", footprint->levels[moment].mapped);
    }
    json_object *readings = json_set_array(object, "readings");
    for (guint i = 0; i < footprint->process->readings->len; i++) {
        const struct gauge_reading *reading = &g_array_index(footprint->process->readings, struct gauge_reading, i);
        if (window_holds(report->context->query.window, reading->time_ns))
            describe_reading(reading, json_append_object(readings));
    }
    json_object *unknown = json_set_array(object, "gaps");
    g_autoptr(GArray) gaps = footprint_gaps(footprint, report->context->query.window);
    for (guint i = 0; i < gaps->len; i++) {
        json_object *gap = json_append_object(unknown);
        json_set_count(gap, "from_ns", g_array_index(gaps, struct period, i).from_ns);
        json_set_count(gap, "to_ns", g_array_index(gaps, struct period, i).to_ns);
    }
}

void report_print_json(const struct report *report)
{
    const struct heap_profile *profile = report->profile;
    json_object *document = json_document(&report->context->diagnostics);
    json_set_text(document, "metric", metric_names[report->context->metric]);
    json_set_text(document, "by", grouping_names[profile->grouping]);
    json_set_bool(document, "exact", !profile->coarseness.is_sampled);
    describe_heap(report, &profile->heaps[MEMORY_HEAP], document);
    if (profile->scans.scanned)
        json_set_leak_scan(document, profile);
    json_set_ignored(document, profile, report->context->metric);
    if (profile->heaps[MEMORY_POOL].samples_seen > 0)
        describe_heap(report, &profile->heaps[MEMORY_POOL], json_set_object(document, "custom"));
    json_object *pools = json_set_array(document, "pools");
    EACH_POINTER (struct heap, heap, profile->all_heaps) {
        if (!heap->pool)
            continue;
        json_object *pool = json_append_object(pools);
        json_set_text(pool, "name", heap->pool);
        describe_heap(report, heap, pool);
    }
    struct heap_profile exact;
    struct report of_mappings = report_of_mappings(report, &exact);
    if (profile->heaps[MEMORY_MAPPING].samples_seen > 0)
        describe_heap(&of_mappings, &profile->heaps[MEMORY_MAPPING], json_set_object(document, "mappings"));
    if (profile->capture_count == 1 && profile->footprint.process)
        describe_footprint(report, json_set_object(document, "memory"));
    json_print(document);
}
