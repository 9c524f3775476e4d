/* `diff --calls`: compares the times of the traced functions of two captures. */
#include <math.h>
#include <stdio.h>

#include "tool/cli/figures.h"
#include "tool/cli/reports/diff.h"

enum column { CALLS, TOTAL, SELF, MEDIAN, P99, MAXIMUM, BYTES, COUNT, COLUMNS };
enum { OLD, NEW };

static const char *const column_keys[COLUMNS] = {"calls",  "total_ns", "self_ns", "median_ns",
                                                 "p99_ns", "max_ns",   "bytes",   "count"};

struct call_change {
    struct group group;
    double values[2][COLUMNS];
    bool has_durations[2];
};

static double change_in(const struct call_change *change, enum column column)
{
    return change->values[NEW][column] - change->values[OLD][column];
}

static void add_function(struct call_change *change, struct function_stats *stats, int side)
{
    double *values = change->values[side];
    /* Of functions that share a name and a file's name, the one with the most time comes first. */
    if (!change->has_durations[side] && stats->durations.count > 0) {
        values[MEDIAN] = (double)durations_percentile(&stats->durations, 50);
        values[P99] = (double)durations_percentile(&stats->durations, 99);
        change->has_durations[side] = true;
    }
    values[MAXIMUM] = MAX(values[MAXIMUM], (double)stats->durations.max);
    values[CALLS] += (double)stats->calls;
    values[TOTAL] += (double)stats->total_ns;
    values[SELF] += (double)stats->self_ns;
    values[BYTES] += stats->allocated.bytes.estimate;
    values[COUNT] += stats->allocated.count.estimate;
}

static void gather(GPtrArray *changes, GHashTable *by_name, const struct call_profile *profile, int side)
{
    g_autoptr(GPtrArray) rows = call_profile_rows(profile);
    EACH_POINTER (struct function_stats, stats, rows) {
        if (stats->label && stats->label->kind == LABEL_STALL)
            continue;
        const struct source_frame *frame = stats->label && stats->label->location
                                               ? location_frames(stats->label->location, NULL)
                                               : &(struct source_frame){.file = ""};
        char *key = g_strconcat(stats->name, "\n", short_path(frame->file), NULL);
        struct call_change *change = g_hash_table_lookup(by_name, key);
        if (!change)
            g_ptr_array_add(changes, change = g_new0(struct call_change, 1));
        g_hash_table_insert(by_name, key, change);
        change->group = (struct group){.name = stats->name, .file = frame->file, .line = frame->line};
        add_function(change, stats, side);
    }
}

static int compare_changes(const void *first, const void *second, void *column)
{
    const struct call_change *a = *(const struct call_change *const *)first;
    const struct call_change *b = *(const struct call_change *const *)second;
    double excess = fabs(change_in(a, *(enum column *)column)) - fabs(change_in(b, *(enum column *)column));
    return excess == 0 ? group_compare(&a->group, &b->group) : excess > 0 ? -1 : 1;
}

static struct formatted format_time_change(double nanoseconds)
{
    struct formatted result;
    snprintf(result.text, sizeof result.text, "%s%.40s",
             nanoseconds > 0   ? "+"
             : nanoseconds < 0 ? "-"
                               : "",
             format_duration(fabs(nanoseconds)).text);
    return result;
}

static struct formatted format_median(const struct call_change *change, int side)
{
    return change->has_durations[side] ? format_duration(change->values[side][MEDIAN]) : (struct formatted){"-"};
}

static void print_table(const GPtrArray *changes, const struct call_change *total, uint64_t top)
{
    printf("traced time: %s, from %s to %s; calls: %s, from %s to %s\n\n",
           format_time_change(change_in(total, SELF)).text, format_duration(total->values[OLD][SELF]).text,
           format_duration(total->values[NEW][SELF]).text, format_count_change(change_in(total, CALLS)).text,
           format_count(total->values[OLD][CALLS]).text, format_count(total->values[NEW][CALLS]).text);
    printf("%s%10s %10s %10s %10s %11s %11s %11s  function%s\n", style(STYLE_BOLD), "self", "total", "old total",
           "new total", "calls", "old median", "new median", style(STYLE_PLAIN));
    for (guint i = 0; i < MIN(changes->len, top); i++)
        expect_group(&((const struct call_change *)changes->pdata[i])->group);
    for (guint i = 0; i < MIN(changes->len, top); i++) {
        const struct call_change *change = changes->pdata[i];
        printf("%10s %10s %10s %10s %11s %11s %11s  ", format_time_change(change_in(change, SELF)).text,
               format_time_change(change_in(change, TOTAL)).text, format_duration(change->values[OLD][TOTAL]).text,
               format_duration(change->values[NEW][TOTAL]).text, format_count_change(change_in(change, CALLS)).text,
               format_median(change, OLD).text, format_median(change, NEW).text);
        print_group(&change->group, BY_SITE);
    }
    if (changes->len > top)
        printf("and %s more (--top 0 shows all)\n", format_count((double)(changes->len - top)).text);
}

static void describe_column(json_object *object, const struct call_change *change, enum column column)
{
    bool is_duration = column == MEDIAN || column == P99 || column == MAXIMUM;
    bool has_old = !is_duration || change->has_durations[OLD], has_new = !is_duration || change->has_durations[NEW];
    g_autofree char *old_key = g_strconcat("old_", column_keys[column], NULL);
    g_autofree char *new_key = g_strconcat("new_", column_keys[column], NULL);
    json_object_object_add(object, column_keys[column],
                           has_old && has_new ? json_estimate(change_in(change, column)) : NULL);
    json_object_object_add(object, old_key, has_old ? json_estimate(change->values[OLD][column]) : NULL);
    json_object_object_add(object, new_key, has_new ? json_estimate(change->values[NEW][column]) : NULL);
}

static void print_json(const struct query_context *context, const GPtrArray *changes, const struct call_change *total)
{
    json_object *document = json_document(&context->diagnostics);
    json_set_bool(document, "exact",
                  capture_is_exact(context->captures->pdata[OLD]) && capture_is_exact(context->captures->pdata[NEW]));
    json_object *sums = json_set_object(document, "total");
    describe_column(sums, total, CALLS);
    describe_column(sums, total, SELF);
    json_object *rows = json_set_array(document, "rows");
    for (guint i = 0; i < MIN(changes->len, context->top); i++) {
        const struct call_change *change = changes->pdata[i];
        json_object *object = json_append_object(rows);
        json_set_group(object, &change->group, BY_SITE);
        for (enum column column = 0; column < COLUMNS; column++)
            describe_column(object, change, column);
    }
    json_print(document);
}

static bool refuses_heap_flags(const struct invocation *invocation)
{
    static const char *const flags[] = {"by", "metric", "type", "function", "ignore", "suppressions", "depth"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        if (cli_flag(invocation, flags[i])) {
            cli_say("--%s is for allocations, and does not go with --calls", flags[i]);
            return true;
        }
    }
    return false;
}

int diff_calls(const struct invocation *invocation, struct query_context *context)
{
    if (refuses_heap_flags(invocation))
        return STATUS_BAD_INPUT;
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct call_change total = {0};
    for (int side = OLD; side <= NEW; side++) {
        struct call_profile *profile = query_calls(context, (guint)side);
        gather(changes, by_name, profile, side);
        call_profile_free(profile);
        EACH_POINTER (struct call_change, change, changes) {
            total.values[side][CALLS] += change->values[side][CALLS];
            total.values[side][SELF] += change->values[side][SELF];
        }
        const struct capture *capture = context->captures->pdata[side];
        if (total.values[side][CALLS] == 0 && total.values[side][SELF] == 0)
            return cli_fail(invocation, "%s has no calls %s", capture->path,
                            capture->totals.calls ? "in that window and thread"
                            : capture_is_from_windows(capture)
                                ? "to compare: tracing needs -finstrument-functions or SPALL_SCOPE"
                                : "to compare: tracing needs --trace, -finstrument-functions or "
                                  "SPALL_SCOPE");
    }
    /* By total time, every caller of a function that became slower would come before it. */
    enum column column = !cli_flag(invocation, "sort") ? SELF : context->sort == SORT_COUNT ? CALLS : BYTES;
    g_ptr_array_sort_with_data(changes, compare_changes, &column);
    query_gather_diagnostics(context);
    context->diagnostics.is_complete &= !context->diagnostics.omits_calls;
    if (cli_flag(invocation, "json")) {
        print_json(context, changes, &total);
    } else {
        print_table(changes, &total, context->top);
        print_warnings(&context->diagnostics);
    }
    return STATUS_DONE;
}
