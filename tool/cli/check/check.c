/* The `check` command. A limit is met only if the whole 95% interval of the estimate is within it. */
#include "tool/cli/check/check.h"

#include "settings/quantity.h"
#include "tool/cli/reports/diff.h"

enum { DEFAULT_TOP = 5 };

/* `measure` says whether the limit is on bytes or on the number of blocks. */
static const struct budget {
    const char *flag;
    enum metric metric;
    enum sort_order measure;
} budgets[] = {
    {"max-bytes", METRIC_ALLOCATED, SORT_BYTES}, {"max-count", METRIC_ALLOCATED, SORT_COUNT},
    {"max-peak", METRIC_PEAK, SORT_BYTES},       {"max-live", METRIC_LIVE, SORT_BYTES},
    {"max-lost", METRIC_LOST, SORT_BYTES},
};

static const char *const growth_flags[] = {[SORT_BYTES] = "max-growth", [SORT_COUNT] = "max-count-growth"};

struct limits {
    uint64_t of_budgets[G_N_ELEMENTS(budgets)];
    double of_growth[G_N_ELEMENTS(growth_flags)];
    GArray *of_time;
    bool needs_heap;
};

static struct judgement start_judgement(struct check *check, const char *flag, enum metric metric,
                                        enum sort_order measure, double limit)
{
    static const char *const counts[METRIC_COUNT] = {[METRIC_ALLOCATED] = "blocks allocated",
                                                     [METRIC_PEAK] = "blocks at the peak",
                                                     [METRIC_CHURN] = "blocks of churn"};
    g_autofree char *plain_count = g_strconcat(metric_names[metric], " blocks", NULL);
    const char *subject = measure == SORT_BYTES ? metric_names[metric] : counts[metric];
    struct estimate total = heap_profile_total(check->profile, &check->profile->heaps[MEMORY_HEAP], metric);
    check_unplaced_blocks(check, check->profile, metric);
    if (metric == METRIC_LOST && check->profile->scans.is_lower_bound)
        check_reject_as_incomplete(check, "the leak scan gave only a lower bound, which cannot pass; record at rate 1");
    return (struct judgement){.flag = flag,
                              .subject = subject ? subject : intern(plain_count),
                              .figure = measure == SORT_COUNT ? total.count : total.bytes,
                              .limit = limit,
                              .format = measure == SORT_COUNT ? format_count : format_bytes};
}

static void show_top_sites(const struct check *check, const struct budget *budget, json_object *array)
{
    const struct heap_profile *profile = check->profile;
    const struct heap *heap = &profile->heaps[MEMORY_HEAP];
    g_autoptr(GPtrArray) rows = heap_rows(heap, budget->metric, budget->measure);
    if (!array)
        print_row_heading("site", profile->coarseness.is_sampled);
    for (guint i = 0; !array && i < MIN(rows->len, check->context->top); i++)
        expect_group(((const struct row *)rows->pdata[i])->group);
    for (guint i = 0; i < MIN(rows->len, check->context->top); i++) {
        const struct row *row = rows->pdata[i];
        struct estimate estimate = heap_profile_estimate(profile, &row->tally, budget->metric, false, Z_95);
        if (array) {
            json_object *object = json_append_object(array);
            json_set_row_group(object, row, profile->grouping);
            json_set_figures(object, estimate, row->tally.samples);
        } else {
            print_row_figures(estimate, heap->totals[budget->metric].bytes.estimate, profile->coarseness.is_sampled);
            print_row_group(row, profile->grouping);
        }
    }
}

static void check_budget(struct check *check, const struct budget *budget, uint64_t limit)
{
    struct judgement judgement = start_judgement(check, budget->flag, budget->metric, budget->measure, (double)limit);
    judgement.outcome = compare_with_limit(judgement.figure, judgement.limit);
    json_object *result = check_show(check, &judgement);
    if (result)
        json_set_text(result, "metric", metric_names[budget->metric]);
    json_object *rows = result ? json_set_array(result, "rows") : NULL;
    if (judgement.outcome == FAILED)
        show_top_sites(check, budget, rows);
}

static bool has_more_bytes(const struct change *change)
{
    return change->difference.bytes.value > 0;
}

static bool has_more_blocks(const struct change *change)
{
    return change->difference.count.value > 0;
}

static void check_growth(struct check *check, enum sort_order measure, double growth)
{
    const struct heap_profile *old = check->baseline, *new = check->profile;
    enum metric metric = check->context->metric;
    struct judgement judgement = start_judgement(check, growth_flags[measure], metric, measure, growth);
    check_unplaced_blocks(check, old, metric);
    struct estimate total = heap_profile_total(old, &old->heaps[MEMORY_HEAP], metric);
    struct interval before = measure == SORT_COUNT ? total.count : total.bytes;
    /* The limit is just above 0, so that rounding cannot fail a growth of exactly the allowed amount. */
    judgement.outcome =
        compare_with_limit(interval_difference(judgement.figure, before, 1 + growth), 1e-14 * before.value);
    json_object *result = check_show_growth(check, &judgement, before);
    if (result)
        json_set_text(result, "metric", metric_names[metric]);
    json_object *rows = result ? json_set_array(result, "rows") : NULL;
    if (judgement.outcome != FAILED)
        return;
    g_autoptr(GArray) changes = compare_rows(old, new, metric, measure);
    change_filter *has_grown = measure == SORT_COUNT ? has_more_blocks : has_more_bytes;
    if (rows)
        json_add_changes(rows, changes, BY_FUNCTION, check->context->top, has_grown);
    else
        print_changes(changes, BY_FUNCTION, old->coarseness.is_sampled || new->coarseness.is_sampled,
                      check->context->top, has_grown);
}

static bool read_heap_limits(struct check *check, struct limits *limits)
{
    const struct invocation *invocation = check->invocation;
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++) {
        if (!flag_quantity(invocation, budgets[i].flag, budgets[i].measure == SORT_COUNT ? parse_count : parse_size,
                           &limits->of_budgets[i]))
            return false;
        if (cli_flag(invocation, budgets[i].flag))
            check->judged_figures |= query_figures(&check->context->query, budgets[i].metric);
    }
    bool has_growth = false;
    for (size_t i = 0; i < G_N_ELEMENTS(growth_flags); i++) {
        const char *given = cli_flag(invocation, growth_flags[i]);
        struct error error;
        if (given && !parse_share(given, &limits->of_growth[i], &error)) {
            cli_say("bad --%s '%s': %s", growth_flags[i], given, error.text);
            return false;
        }
        has_growth |= given != NULL;
    }
    if (has_growth)
        check->judged_figures |= query_figures(&check->context->query, check->context->metric);
    limits->needs_heap = check->judged_figures != 0;
    if (has_growth == !cli_flag(invocation, "baseline"))
        cli_say("--baseline and --max-growth or --max-count-growth go together");
    return has_growth != !cli_flag(invocation, "baseline");
}

/* A flag that would be dropped in silence leaves something unchecked. */
static bool uses_every_filter(const struct invocation *invocation, const struct limits *limits)
{
    static const char *const single[] = {"function", "type", "thread", "baseline"};
    static const char *const of_heap[] = {"function", "type", "ignore", "suppressions"};
    for (size_t i = 0; i < G_N_ELEMENTS(single); i++) {
        g_autoptr(GPtrArray) values = cli_flag_values(invocation, single[i]);
        if (values->len > 1) {
            cli_say("--%s is given twice; run check once for each", single[i]);
            return false;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(of_heap) && !limits->needs_heap; i++) {
        if (cli_flag(invocation, of_heap[i])) {
            cli_say("--%s selects allocations, and --max-time is the only limit", of_heap[i]);
            return false;
        }
    }
    return true;
}

static bool read_limits(struct check *check, struct limits *limits)
{
    const struct invocation *invocation = check->invocation;
    if (!read_heap_limits(check, limits) || !check_read_time_limits(invocation, limits->of_time))
        return false;
    check->judged_figures |= limits->of_time->len ? FIGURE_CALLS : 0;
    if (check->judged_figures && invocation->operand_count == 1)
        return uses_every_filter(invocation, limits);
    cli_say("check needs one capture and at least one limit, as in: %s", invocation->command->example);
    return false;
}

static bool read_captures(struct check *check, const struct limits *limits)
{
    struct query_context *context = check->context;
    char *baseline = (char *)cli_flag(check->invocation, "baseline");
    context->needs_leak_scan |= cli_flag(check->invocation, "max-lost") != NULL;
    if (!query_open(context, check->invocation->operands, 1))
        return false;
    context->needs_leak_scan = context->metric == METRIC_LOST;
    if (!query_open(context, &baseline, baseline != NULL))
        return false;
    /* With no baseline, the metric says only which figure is given of what was ignored. */
    if (!baseline && cli_flag(check->invocation, "max-lost"))
        context->metric = METRIC_LOST;
    if (limits->needs_heap)
        check->profile = query_profile(context, baseline ? BY_FUNCTION : BY_SITE, false, 0, 1);
    if (baseline)
        check->baseline = query_profile(context, BY_FUNCTION, false, 1, 1);
    if (limits->of_time->len > 0)
        check->calls = query_calls(context, 0);
    query_gather_diagnostics(context);
    check_captures(check);
    for (guint i = 0; i < limits->of_time->len; i++)
        if (!check_find_calls(check, &g_array_index(limits->of_time, struct time_limit, i)))
            return false;
    return check_filter_names(check);
}

static int judge(struct check *check, const struct limits *limits)
{
    for (enum sort_order measure = 0; measure < G_N_ELEMENTS(growth_flags); measure++)
        if (cli_flag(check->invocation, growth_flags[measure]))
            check_growth(check, measure, limits->of_growth[measure]);
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++)
        if (cli_flag(check->invocation, budgets[i].flag))
            check_budget(check, &budgets[i], limits->of_budgets[i]);
    for (guint i = 0; i < limits->of_time->len; i++)
        check_time(check, &g_array_index(limits->of_time, struct time_limit, i));
    return check_finish(check);
}

int check_main(struct invocation *invocation)
{
    AUTO_QUERY_CONTEXT context;
    g_autoptr(GPtrArray) rejections = g_ptr_array_new();
    g_autoptr(GArray) time_limits = g_array_new(FALSE, FALSE, sizeof(struct time_limit));
    struct limits limits = {.of_time = time_limits};
    struct check check = {invocation, &context, .allows_incomplete = cli_flag(invocation, "allow-incomplete"),
                          .rejections = rejections,
                          .results = cli_flag(invocation, "json") ? json_object_new_array() : NULL};
    bool is_ready = query_start(&context, invocation, DEFAULT_TOP) && read_limits(&check, &limits) &&
                    read_captures(&check, &limits);
    int status = is_ready ? judge(&check, &limits) : STATUS_BAD_INPUT;
    g_clear_pointer(&check.profile, heap_profile_free);
    g_clear_pointer(&check.baseline, heap_profile_free);
    g_clear_pointer(&check.calls, call_profile_free);
    json_object_put(check.results);
    return status;
}
