#include <stdio.h>

#include "tool/cli/progress.h"
#include "tool/cli/reports/calls_output.h"
#include "tool/cli/reports/calls_slowest.h"

enum { DEFAULT_TOP = 20, DEFAULT_SLOWEST = 5 };

/* In the order of --sort's choices. */
enum column { COLUMN_TOTAL, COLUMN_SELF, COLUMN_MAX, COLUMN_CALLS, COLUMN_BYTES };

static double figure_in(const struct function_stats *stats, enum column column)
{
    const double figures[] = {(double)stats->total_ns, (double)stats->self_ns, (double)stats->durations.max,
                              (double)stats->calls, stats->allocated.bytes.estimate};
    return figures[column];
}

static int compare_rows(const void *first, const void *second, void *column)
{
    double a = figure_in(*(const struct function_stats *const *)first, *(const enum column *)column);
    double b = figure_in(*(const struct function_stats *const *)second, *(const enum column *)column);
    return (a < b) - (a > b);
}

/* A function has no duration if only a forked child's piece of its call is known. */
static struct formatted known_duration(const struct function_stats *stats, uint64_t nanoseconds)
{
    return stats->durations.count ? duration(nanoseconds) : (struct formatted){"-"};
}

static bool is_stall(const struct function_stats *stats)
{
    return stats->label && stats->label->kind == LABEL_STALL;
}

static struct group group_of(const struct function_stats *stats)
{
    const struct source_frame *frame =
        stats->label && stats->label->location ? location_frames(stats->label->location, NULL) : NULL;
    return (struct group){.name = stats->name, .file = frame ? frame->file : "", .line = frame ? frame->line : 0};
}

static void print_functions(const GPtrArray *rows, uint64_t top)
{
    printf("%s%11s %8s %8s %8s %8s %8s", style(STYLE_BOLD), "calls", "total", "self", "median", "p99", "max");
    calls_print_allocated_heading("function");
    for (guint i = 0; i < MIN(rows->len, top); i++)
        expect_name(((const struct function_stats *)rows->pdata[i])->name);
    for (guint i = 0; i < MIN(rows->len, top); i++) {
        struct function_stats *stats = rows->pdata[i];
        struct group group = group_of(stats);
        printf("%11s %8s %8s %8s %8s %8s", format_count((double)stats->calls).text, duration(stats->total_ns).text,
               duration(stats->self_ns).text, known_duration(stats, durations_percentile(&stats->durations, 50)).text,
               known_duration(stats, durations_percentile(&stats->durations, 99)).text,
               known_duration(stats, stats->durations.max).text);
        calls_print_allocated(&stats->allocated);
        fputs("  ", stdout);
        print_group(&group, BY_SITE);
    }
    if (rows->len > top)
        printf("and %s more (--top 0 shows all)\n", format_count((double)(rows->len - top)).text);
}

static void describe_functions(json_object *array, const GPtrArray *rows, uint64_t top)
{
    for (guint i = 0; i < MIN(rows->len, top); i++) {
        struct function_stats *stats = rows->pdata[i];
        struct group group = group_of(stats);
        json_object *object = json_append_object(array);
        json_set_group(object, &group, BY_SITE);
        json_set_count(object, "calls", stats->calls);
        json_set_count(object, "total_ns", stats->total_ns);
        json_set_count(object, "self_ns", stats->self_ns);
        bool has_durations = stats->durations.count > 0;
        json_set_count_if(object, "median_ns", durations_percentile(&stats->durations, 50), has_durations);
        json_set_count_if(object, "p99_ns", durations_percentile(&stats->durations, 99), has_durations);
        json_set_count_if(object, "max_ns", stats->durations.max, has_durations);
        json_set_count(object, "dropped_calls", stats->dropped_calls);
        json_set_bool(object, "percentiles_exact", durations_are_exact(&stats->durations));
        json_set_figures(object, calls_estimate(&stats->allocated), stats->allocated.samples);
    }
}

static int show_functions(struct query_context *context, enum column order, bool is_json)
{
    struct capture *capture = context->captures->pdata[0];
    struct call_profile *profile = call_profile_new(capture, &context->query);
    call_profile_add_dropped(profile, capture, context->names);
    struct visitor visitor = call_profile_fast_visitor(profile);
    progress_start("reading", 1);
    replay(capture, context->names, &visitor);
    calls_gather_diagnostics(context, profile);
    g_autoptr(GPtrArray) rows = call_profile_rows(profile);
    for (guint i = rows->len; i-- > 0;)
        if (is_stall(rows->pdata[i]))
            g_ptr_array_remove_index(rows, i);
    g_ptr_array_sort_with_data(rows, compare_rows, &order); /* stable, so ties stay in order of total time */
    if (is_json) {
        json_object *document = calls_start_json(context, profile);
        json_set_count(document, "stall_ns", capture->totals.stall_ns);
        describe_functions(json_set_array(document, "rows"), rows, context->top);
        json_print(document);
    } else {
        print_functions(rows, context->top);
        print_warnings(&context->diagnostics);
    }
    call_profile_free(profile);
    return STATUS_DONE;
}

int calls_main(struct invocation *invocation)
{
    AUTO_QUERY_CONTEXT context;
    const char *pattern = cli_flag(invocation, "slowest");
    bool is_json = cli_flag(invocation, "json");
    if (!query_start(&context, invocation,
                     pattern   ? (is_json ? DEFAULT_TOP : DEFAULT_SLOWEST)
                     : is_json ? 0
                               : DEFAULT_TOP))
        return STATUS_BAD_INPUT;
    /* By total time, a real program's first rows are all the callers of its main loop. */
    int order = is_json ? COLUMN_TOTAL : COLUMN_SELF;
    if (!flag_choice(invocation, "sort", &order))
        return STATUS_BAD_INPUT;
    if (pattern && cli_flag(invocation, "sort"))
        return cli_fail(invocation, "--sort is for the table of functions; --slowest lists calls by their time");
    if (invocation->operand_count != 1)
        return cli_fail(invocation, "calls needs one capture, as in: %s", invocation->command->example);
    if (!query_open(&context, invocation->operands, 1))
        return STATUS_BAD_INPUT;
    calls_note_sampling(context.captures->pdata[0]);
    return pattern ? calls_show_slowest(&context, pattern, is_json)
                   : show_functions(&context, (enum column)order, is_json);
}
