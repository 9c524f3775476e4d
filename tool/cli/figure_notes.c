/* Prints what a reader of the figures must also know: what was ignored, and what was lost. */
#include <stdio.h>

#include "tool/cli/figures.h"
#include "tool/cli/query_context.h"

enum { MAX_SHOWN_RULES = 5 };

/* What was ignored has a peak of its own, which says nothing about the peak of the rest. */
static enum metric metric_of_ignored(enum metric metric)
{
    return metric == METRIC_PEAK ? METRIC_ALLOCATED : metric;
}

void print_ignored(const struct heap_profile *profile, enum metric metric)
{
    metric = metric_of_ignored(metric);
    g_autoptr(GPtrArray) rows = heap_rows(&profile->excluded[EXCLUDED_BY_RULE], metric, SORT_BYTES);
    for (guint i = 0; i < MIN(rows->len, MAX_SHOWN_RULES); i++) {
        const struct row *row = rows->pdata[i];
        struct estimate estimate = heap_profile_estimate(profile, &row->tally, metric, false, Z_95);
        printf("ignored: %s %s in %s block%s, by %s\n", format_estimate(estimate.bytes, format_bytes).text,
               metric_names[metric], format_estimate(estimate.count, format_count).text, plural(estimate.count.value),
               row->group->name);
    }
    if (rows->len > MAX_SHOWN_RULES)
        printf("ignored: more, by %u other rules (--json has them all)\n", rows->len - MAX_SHOWN_RULES);
}

void json_set_ignored(json_object *object, const struct heap_profile *profile, enum metric metric)
{
    metric = metric_of_ignored(metric);
    g_autoptr(GPtrArray) rows = heap_rows(&profile->excluded[EXCLUDED_BY_RULE], metric, SORT_BYTES);
    json_object *array = json_set_array(object, "ignored");
    EACH_POINTER (struct row, row, rows) {
        json_object *each = json_append_object(array);
        json_set_text(each, "rule", row->group->name);
        json_set_text(each, "metric", metric_names[metric]);
        json_set_figures(each, heap_profile_estimate(profile, &row->tally, metric, false, Z_95), row->tally.samples);
    }
}

static void print_warnings_under(const struct diagnostics *diagnostics, const char *heading)
{
    if (!diagnostics->is_complete)
        printf("%s%s%s\n", style(STYLE_YELLOW), heading, style(STYLE_PLAIN));
    EACH_POINTER (const char, warning, diagnostics->warnings)
        printf("%swarning:%s %s\n", style(STYLE_YELLOW), style(STYLE_PLAIN), warning);
}

void print_warnings(const struct diagnostics *diagnostics)
{
    print_warnings_under(diagnostics, "The capture is incomplete.");
}

void print_diagnostics(const struct diagnostics *diagnostics, unsigned figures)
{
    if (diagnostics->affected & figures)
        print_warnings(diagnostics);
    else
        print_warnings_under(diagnostics, "The capture lacks something that these totals do not depend on.");
    for (guint i = 0; (figures & HEAP_FIGURES) && i < diagnostics->heap_notes->len; i++)
        printf("note: %s\n", (const char *)diagnostics->heap_notes->pdata[i]);
}
