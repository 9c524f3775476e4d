/* The `check` command. A limit is met only if the whole 95% interval of the estimate is within it. */
#include <stdio.h>

#include "settings/quantity.h"
#include "tool/cli/diff.h"
#include "tool/cli/figures.h"
#include "tool/cli/query_context.h"

enum { DEFAULT_TOP = 5 };
#define NO_LIMIT UINT64_MAX

enum outcome { PASSED, UNDECIDED, FAILED };

static const struct budget {
    const char *flag;
    enum metric metric;
    bool is_count;
} budgets[] = {
    {"max-bytes", METRIC_ALLOCATED, false},
    {"max-count", METRIC_ALLOCATED, true},
    {"max-peak", METRIC_PEAK, false},
    {"max-live", METRIC_LIVE, false},
};

static enum outcome compare_with_limit(struct interval figure, double limit)
{
    return figure.high <= limit ? PASSED : figure.low > limit ? FAILED : UNDECIDED;
}

static void print_outcome(enum outcome outcome)
{
    static const char *const labels[] = {"ok", "UNDECIDED", "FAILED"};
    static const enum style styles[] = {STYLE_GREEN, STYLE_YELLOW, STYLE_RED};
    printf("%s%s%s: ", style(styles[outcome]), labels[outcome], style(STYLE_PLAIN));
}

static void print_figure(struct interval figure, number_formatter *format)
{
    fputs(format_estimate(figure, format).text, stdout);
    if (figure.low != figure.high)
        printf(" (95%%: %s)", format_interval(figure, format).text);
}

static int compare_counts(const void *first, const void *second)
{
    double a = (*(const struct row *const *)first)->tally.count.estimate;
    double b = (*(const struct row *const *)second)->tally.count.estimate;
    return (a < b) - (a > b);
}

static void print_top_sites(const struct query_context *context, const struct heap_profile *profile,
                            const struct budget *budget)
{
    g_autoptr(GPtrArray) rows = heap_rows(&profile->heaps[0], budget->metric);
    if (budget->is_count)
        g_ptr_array_sort(rows, compare_counts);
    print_row_heading("site", profile->coarseness.is_sampled);
    for (guint i = 0; i < MIN(rows->len, context->top); i++) {
        const struct row *row = rows->pdata[i];
        print_row_figures(heap_profile_estimate(profile, &row->tally, budget->metric, false, Z_95),
                          profile->heaps[0].totals[budget->metric].bytes.estimate, profile->coarseness.is_sampled);
        print_row_group(row, profile->grouping);
    }
}

static enum outcome check_budget(const struct query_context *context, const struct heap_profile *profile,
                                 const struct budget *budget, uint64_t limit)
{
    struct estimate total = heap_profile_total(profile, &profile->heaps[MEMORY_HEAP], budget->metric);
    struct interval figure = budget->is_count ? total.count : total.bytes;
    number_formatter *format = budget->is_count ? format_count : format_bytes;
    enum outcome outcome = compare_with_limit(figure, (double)limit);
    print_outcome(outcome);
    printf("%s ", budget->is_count ? "blocks allocated" : metric_names[budget->metric]);
    print_figure(figure, format);
    printf(" against --%s %s", budget->flag, format((double)limit).text);
    if (outcome == FAILED)
        printf(", over by %s", format(figure.value - (double)limit).text);
    putchar('\n');
    if (outcome == FAILED)
        print_top_sites(context, profile, budget);
    return outcome;
}

static bool has_grown(const struct change *change)
{
    return change->difference.bytes.value > 0;
}

static enum outcome check_growth(const struct query_context *context, const struct heap_profile *old,
                                 const struct heap_profile *new, double growth)
{
    struct interval before = heap_profile_total(old, &old->heaps[MEMORY_HEAP], context->metric).bytes;
    struct interval after = heap_profile_total(new, &new->heaps[MEMORY_HEAP], context->metric).bytes;
    /* The limit is half a byte, not 0, so that rounding cannot fail a growth of exactly the allowed amount. */
    enum outcome outcome = compare_with_limit(interval_difference(after, before, 1 + growth), 0.5);
    print_outcome(outcome);
    printf("%s went from ", metric_names[context->metric]);
    print_figure(before, format_bytes);
    fputs(" to ", stdout);
    print_figure(after, format_bytes);
    if (before.value > 0)
        printf(", %+.1f%%", 100 * (after.value / before.value - 1));
    printf(" against --max-growth %g%%\n", 100 * growth);
    if (outcome == FAILED) {
        g_autoptr(GArray) changes = compare_rows(old, new, context->metric);
        print_changes(changes, BY_FUNCTION, old->coarseness.is_sampled || new->coarseness.is_sampled, context->top,
                      has_grown);
    }
    return outcome;
}

static bool read_limits(const struct invocation *invocation, uint64_t limits[], double *growth)
{
    const char *given_growth = cli_flag(invocation, "max-growth");
    bool has_any = given_growth != NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++) {
        limits[i] = NO_LIMIT;
        if (!flag_quantity(invocation, budgets[i].flag, budgets[i].is_count ? parse_count : parse_size, &limits[i]))
            return false;
        has_any |= limits[i] != NO_LIMIT;
    }
    struct error error;
    if (given_growth && !parse_share(given_growth, growth, &error))
        cli_say("bad --max-growth '%s': %s", given_growth, error.text);
    else if (!given_growth != !cli_flag(invocation, "baseline"))
        cli_say("--baseline and --max-growth go together");
    else if (!has_any || invocation->operand_count != 1)
        cli_say("check needs one capture and at least one limit, as in: %s", invocation->command->example);
    else
        return true;
    return false;
}

/* Why the capture cannot pass whatever its figures are, or NULL. */
static const char *reason_to_reject(const struct invocation *invocation, const struct query_context *context)
{
    if (!context->diagnostics.is_complete && !cli_flag(invocation, "allow-incomplete"))
        return "an incomplete capture cannot pass (unless --allow-incomplete is given)";
    if (context->query.window.from_ns > capture_duration(context->captures->pdata[0]))
        return "the window is outside the recording";
    return NULL;
}

int check_main(struct invocation *invocation)
{
    AUTO_QUERY_CONTEXT context;
    uint64_t limits[G_N_ELEMENTS(budgets)];
    double growth = 0;
    char *baseline = (char *)cli_flag(invocation, "baseline");
    if (!query_start(&context, invocation, DEFAULT_TOP) || !read_limits(invocation, limits, &growth) ||
        !query_open(&context, invocation->operands, 1) || !query_open(&context, &baseline, baseline != NULL))
        return STATUS_BAD_INPUT;
    struct heap_profile *new = query_profile(&context, baseline ? BY_FUNCTION : BY_SITE, false, 0, 1);
    struct heap_profile *old = baseline ? query_profile(&context, BY_FUNCTION, false, 1, 1) : NULL;
    query_gather_diagnostics(&context);

    unsigned outcomes = old ? 1U << check_growth(&context, old, new, growth) : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++)
        if (limits[i] != NO_LIMIT)
            outcomes |= 1U << check_budget(&context, new, &budgets[i], limits[i]);
    if (outcomes & 1U << UNDECIDED)
        puts("Too few samples to decide: record at a finer rate, or at 1 for exact figures.");
    print_warnings(&context.diagnostics);
    const char *rejection = reason_to_reject(invocation, &context);
    if (rejection) {
        print_outcome(FAILED);
        puts(rejection);
    }
    heap_profile_free(new);
    if (old)
        heap_profile_free(old);
    return outcomes == 1U << PASSED && !rejection ? STATUS_DONE : STATUS_CHECK_FAILED;
}
