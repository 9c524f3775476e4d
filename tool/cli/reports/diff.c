#include "tool/cli/reports/diff.h"

#include <stdio.h>

#include "tool/cli/figures.h"
#include "tool/cli/query_context.h"

enum { DEFAULT_TOP = 15 };

static bool is_significant(const struct change *change)
{
    return change->is_significant;
}

static bool is_any(const struct change *change)
{
    return change != NULL;
}

static void print_figures(const struct change *change, bool is_sampled)
{
    struct interval bytes = change->difference.bytes;
    printf("%s%12s%s",
           style(!change->is_significant ? STYLE_DIM
                 : bytes.value > 0       ? STYLE_RED
                                         : STYLE_GREEN),
           format_estimate(bytes, format_byte_change).text, style(STYLE_PLAIN));
    if (is_sampled)
        printf("  %-23s", format_interval(bytes, format_byte_change).text);
    printf(" %11s %10s %10s  ", format_estimate(change->difference.count, format_count_change).text,
           format_bytes(change->old.bytes.estimate).text, format_bytes(change->new.bytes.estimate).text);
}

guint print_changes(const GArray *changes, enum grouping grouping, bool is_sampled, uint64_t top,
                    change_filter *is_wanted)
{
    guint count = 0;
    for (guint i = 0, shown = 0; i < changes->len && shown < top; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        if (is_wanted(change)) {
            expect_group(change->group);
            shown++;
        }
    }
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        if (!is_wanted(change) || count++ >= top)
            continue;
        if (count == 1)
            printf("%s%12s%s %11s %10s %10s  %s%s\n", style(STYLE_BOLD), "change",
                   is_sampled ? "  interval               " : "", "blocks", "old", "new",
                   grouping == BY_TYPE       ? "type"
                   : grouping == BY_HOLDER   ? "holder"
                   : grouping == BY_FUNCTION ? "site"
                                             : "stack",
                   style(STYLE_PLAIN));
        print_figures(change, is_sampled);
        fputs(change->is_significant ? "" : "(noise?) ", stdout);
        print_group(change->group, grouping);
    }
    if (count > top)
        printf("and %s more (--top 0 shows all)\n", format_count((double)(count - top)).text);
    return (guint)MIN(count, top);
}

static void describe_change(json_object *object, const struct change *change)
{
    json_set_figures(object, change->difference, change->old.samples + change->new.samples);
    json_set_bool(object, "significant", change->is_significant);
    json_set_estimate(object, "old_bytes", change->old.bytes.estimate);
    json_set_estimate(object, "new_bytes", change->new.bytes.estimate);
    json_set_estimate(object, "old_count", change->old.count.estimate);
    json_set_estimate(object, "new_count", change->new.count.estimate);
}

void json_add_changes(json_object *array, const GArray *changes, enum grouping grouping, uint64_t top,
                      change_filter *is_wanted)
{
    for (guint i = 0; i < changes->len && json_object_array_length(array) < top; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        json_object *object = is_wanted(change) ? json_append_object(array) : NULL;
        if (object) {
            json_set_group(object, change->group, grouping);
            describe_change(object, change);
        }
    }
}

static void print_total_change(struct interval difference, const struct sum *old, const struct sum *new, bool is_count)
{
    number_formatter *format = is_count ? format_count : format_bytes;
    number_formatter *format_change = is_count ? format_count_change : format_byte_change;
    printf("%s, from %s to %s", format_estimate(difference, format_change).text, format(old->estimate).text,
           format(new->estimate).text);
    if (difference.low != difference.high)
        printf(" (95%%: %s%s)", format_interval(difference, format_change).text,
               difference.low > 0 || difference.high < 0 ? "" : ", so it may be noise");
}

static void show(const struct invocation *invocation, const struct query_context *context,
                 const struct heap_profile *old, const struct heap_profile *new)
{
    struct change total = compare_totals(old, new, context->metric);
    g_autoptr(GArray) changes = compare_rows(old, new, context->metric, context->sort);
    bool is_sampled = old->coarseness.is_sampled || new->coarseness.is_sampled;
    change_filter *is_wanted = cli_flag(invocation, "all") ? is_any : is_significant;
    guint noise = 0;
    for (guint i = 0; i < changes->len; i++)
        noise += !g_array_index(changes, struct change, i).is_significant;
    if (cli_flag(invocation, "json")) {
        json_object *document = json_document(&context->diagnostics);
        json_set_text(document, "metric", metric_names[context->metric]);
        json_set_bool(document, "exact", !is_sampled);
        json_set_count(document, "within_noise", noise);
        describe_change(json_set_object(document, "total"), &total);
        json_add_changes(json_set_array(document, "rows"), changes, new->grouping, context->top, is_wanted);
        json_set_ignored(document, new, context->metric);
        json_print(document);
        return;
    }
    printf("%s: ", metric_names[context->metric]);
    print_total_change(total.difference.bytes, &total.old.bytes, &total.new.bytes, false);
    fputs("; blocks: ", stdout);
    print_total_change(total.difference.count, &total.old.count, &total.new.count, true);
    puts("\n");
    if (print_changes(changes, new->grouping, is_sampled, context->top, is_wanted) == 0)
        puts(noise ? "Nothing changed by more than sampling noise." : "Nothing changed.");
    if (noise && is_wanted == is_significant)
        printf("%u difference%s within sampling noise (--all shows them; a finer rate reduces the noise)\n", noise,
               plural(noise));
    print_ignored(new, context->metric);
    print_diagnostics(&context->diagnostics, query_figures(&context->query, context->metric) | FIGURE_NAMES);
}

int diff_main(struct invocation *invocation)
{
    AUTO_QUERY_CONTEXT context;
    static const enum grouping groupings[] = {BY_FUNCTION, BY_TYPE, BY_FUNCTION_STACK, BY_HOLDER};
    int by = 0;
    if (!query_start(&context, invocation, cli_flag(invocation, "json") ? 0 : DEFAULT_TOP) ||
        !flag_choice(invocation, "by", &by) ||
        (groupings[by] == BY_HOLDER && !query_ask_for_holders(&context, invocation)) ||
        !query_read_layout(&context, invocation, groupings[by] == BY_FUNCTION_STACK))
        return STATUS_BAD_INPUT;
    if (invocation->operand_count != 2)
        return cli_fail(invocation, "diff needs two captures, as in: %s", invocation->command->example);
    if (!query_open(&context, invocation->operands, 1) || !query_open(&context, invocation->operands + 1, 1))
        return STATUS_BAD_INPUT;
    if (cli_flag(invocation, "calls"))
        return diff_calls(invocation, &context);
    struct heap_profile *old = query_profile(&context, groupings[by], false, 0, 1);
    struct heap_profile *new = query_profile(&context, old->grouping, false, 1, 1);
    query_gather_diagnostics(&context);
    query_warn_about_cut_stacks(&context, old);
    query_warn_about_cut_stacks(&context, new);
    show(invocation, &context, old, new);
    heap_profile_free(old);
    heap_profile_free(new);
    return STATUS_DONE;
}
