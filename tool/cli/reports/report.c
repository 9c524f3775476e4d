#include "tool/cli/reports/report.h"

#include <stdio.h>
#include <unistd.h>

#include "settings/quantity.h"

enum { DEFAULT_TOP = 10, SLEEP_PER_WORK = 3 };

struct tree_node *report_tree(const struct report *report, struct row *const *rows, guint count)
{
    struct tree_node *root = call_tree_new();
    for (guint i = 0; i < count; i++)
        call_tree_add(root, rows[i], report->context->metric, &report->context->query);
    call_tree_sort(root, report->context->sort);
    return root;
}

/* A tree shows every frame. Resolving them all now finds any missing binaries before the diagnostics are gathered. */
static void name_all_frames(const struct heap_profile *profile)
{
    EACH_POINTER (struct heap, heap, profile->all_heaps)
        PAIR_MAP_EACH (entry, &heap->cells)
            for (struct frame_cursor cursor = {((struct cell *)entry->value)->stack, 0}; frame_cursor_next(&cursor);) {
            }
}

static void explain_live_above_peak(struct query_context *context, const struct heap_profile *profile)
{
    const struct tally *totals = profile->heaps[MEMORY_HEAP].totals;
    guint processes = 0;
    EACH_POINTER (struct capture, capture, context->captures)
        EACH_POINTER (struct process, process, capture->processes)
            processes += process->totals.samples > 0;
    if (processes > 1 && totals[METRIC_LIVE].bytes.estimate > totals[METRIC_PEAK].bytes.estimate + 0.5)
        diagnostics_add_heap_note(
            &context->diagnostics,
            "\"live at the end\" is above the peak because it adds up what each of %s processes "
            "held at its own end, and they did not all run at once; see --by process --metric live",
            format_count(processes).text);
}

static bool report_once(const struct invocation *invocation, struct query_context *context, enum grouping grouping)
{
    if (!query_open(context, invocation->operands, invocation->operand_count))
        return false;
    bool is_tree = cli_flag(invocation, "tree");
    bool is_json = cli_flag(invocation, "json");
    struct heap_profile *profile = query_profile(context, grouping, is_tree, 0, context->captures->len);
    if (is_tree)
        name_all_frames(profile);
    query_gather_diagnostics(context);
    query_warn_about_cut_stacks(context, profile);
    explain_live_above_peak(context, profile);
    if (cli_flag(invocation, "watch") && !is_json)
        fputs(isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
    (is_json ? report_print_json : report_print_text)(&(struct report){context, profile, is_tree});
    heap_profile_free(profile);
    return true;
}

/* Whether a recording was running when its capture was read. If this checked the present state instead, the last
 * report could lack the final events. */
static bool was_running(const struct query_context *context)
{
    EACH_POINTER (struct capture, capture, context->captures) {
        EACH_POINTER (struct process, process, capture->processes)
            if (process->is_in_use)
                return true;
        if (capture->is_live && capture->has_manifest)
            return true;
    }
    return false;
}

static bool read_filters(struct query *query, const struct invocation *invocation)
{
    query->site = cli_flag(invocation, "site");
    query->has_size = cli_flag(invocation, "size");
    query->pool = cli_flag(invocation, "pool");
    query->inverts = cli_flag(invocation, "invert");
    if (!flag_quantity(invocation, "size", parse_size, &query->size) ||
        !flag_choice(invocation, "memory", &query->memory))
        return false;
    if (query->pool)
        query->memory = MEMORY_POOL;
    const char *problem = query->pool && cli_flag(invocation, "memory")     ? "give --memory or --pool, not both"
                          : query->inverts && !cli_flag(invocation, "tree") ? "--invert is for --tree"
                                                                            : NULL;
    if (problem)
        cli_fail(invocation, "%s", problem);
    return !problem;
}

int report_main(struct invocation *invocation)
{
    AUTO_QUERY_CONTEXT context;
    /* --depth alone asks for stacks. */
    int grouping = cli_flag(invocation, "depth") ? BY_STACK : BY_SITE;
    uint64_t interval_ns = 0;
    bool watches = cli_flag(invocation, "watch");
    if (!query_start(&context, invocation, cli_flag(invocation, "json") ? 0 : DEFAULT_TOP) ||
        (cli_flag(invocation, "by") && !flag_choice(invocation, "by", &grouping)) ||
        (grouping == BY_HOLDER && !query_ask_for_holders(&context, invocation)) ||
        !query_read_layout(&context, invocation, grouping == BY_STACK || cli_flag(invocation, "tree")) ||
        !read_filters(&context.query, invocation) ||
        !flag_quantity(invocation, "interval", parse_duration, &interval_ns))
        return STATUS_BAD_INPUT;
    if (invocation->operand_count == 0)
        return cli_fail(invocation, "report needs a capture, as in: %s", invocation->command->example);
    if (!watches && cli_flag(invocation, "interval"))
        return cli_fail(invocation, "--interval is for --watch");
    /* Readers of the JSON tree may rely on its roots being the entry points, which allocate nothing themselves. */
    if (cli_flag(invocation, "tree") && cli_flag(invocation, "json") && !context.query.has_depth &&
        !context.query.inverts)
        context.query.hides_start_up = false;
    if (watches && !cli_flag(invocation, "metric"))
        context.metric = METRIC_LIVE;
    for (;;) {
        int64_t start_us = g_get_monotonic_time();
        if (!report_once(invocation, &context, (enum grouping)grouping))
            return STATUS_BAD_INPUT;
        if (!watches || !was_running(&context) || fflush(stdout) != 0)
            return STATUS_DONE;
        query_close(&context);
        /* Each refresh reads the whole capture. Sleep for longer after a slow one, to leave CPU time for the program.
         */
        g_usleep(MAX(interval_ns / 1000, SLEEP_PER_WORK * (uint64_t)(g_get_monotonic_time() - start_us)));
    }
}
