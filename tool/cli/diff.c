#include "tool/cli/diff.h"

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
                    bool (*is_wanted)(const struct change *))
{
    guint count = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        if (!is_wanted(change) || count++ >= top)
            continue;
        if (count == 1)
            printf("%s%12s%s %11s %10s %10s  %s%s\n", style(STYLE_BOLD), "change",
                   is_sampled ? "  interval               " : "", "blocks", "old", "new",
                   grouping == BY_TYPE ? "type" : "site", style(STYLE_PLAIN));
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

static void show(const struct invocation *invocation, const struct query_context *context,
                 const struct heap_profile *old, const struct heap_profile *new)
{
    struct change total = compare_totals(old, new, context->metric);
    g_autoptr(GArray) changes = compare_rows(old, new, context->metric);
    bool is_sampled = old->coarseness.is_sampled || new->coarseness.is_sampled;
    bool (*is_wanted)(const struct change *) = cli_flag(invocation, "all") ? is_any : is_significant;
    guint noise = 0;
    for (guint i = 0; i < changes->len; i++)
        noise += !g_array_index(changes, struct change, i).is_significant;
    if (cli_flag(invocation, "json")) {
        json_object *document = json_document(&context->diagnostics);
        json_set_text(document, "metric", metric_names[context->metric]);
        json_set_bool(document, "exact", !is_sampled);
        json_set_count(document, "within_noise", noise);
        describe_change(json_set_object(document, "total"), &total);
        json_object *rows = json_set_array(document, "rows");
        for (guint i = 0; i < changes->len && json_object_array_length(rows) < context->top; i++) {
            const struct change *change = &g_array_index(changes, struct change, i);
            json_object *object = is_wanted(change) ? json_append_object(rows) : NULL;
            if (object) {
                json_set_group(object, change->group, new->grouping);
                describe_change(object, change);
            }
        }
        json_print(document);
        return;
    }
    printf("%s: %s, from %s to %s", metric_names[context->metric],
           format_estimate(total.difference.bytes, format_byte_change).text,
           format_bytes(total.old.bytes.estimate).text, format_bytes(total.new.bytes.estimate).text);
    if (is_sampled)
        printf(" (95%%: %s%s)", format_interval(total.difference.bytes, format_byte_change).text,
               total.is_significant ? "" : ", so it may be noise");
    puts("\n");
    if (print_changes(changes, new->grouping, is_sampled, context->top, is_wanted) == 0)
        puts(noise ? "Nothing changed by more than sampling noise." : "Nothing changed.");
    if (noise && is_wanted == is_significant)
        printf("%u difference%s within sampling noise (--all shows them; a finer rate reduces the noise)\n", noise,
               plural(noise));
    print_warnings(&context->diagnostics);
}

int diff_main(struct invocation *invocation)
{
    AUTO_QUERY_CONTEXT context;
    int by_type = false;
    if (!query_start(&context, invocation, cli_flag(invocation, "json") ? 0 : DEFAULT_TOP) ||
        !flag_choice(invocation, "by", &by_type))
        return STATUS_BAD_INPUT;
    if (invocation->operand_count != 2)
        return cli_fail(invocation, "diff needs two captures, as in: %s", invocation->command->example);
    if (!query_open(&context, invocation->operands, 1) || !query_open(&context, invocation->operands + 1, 1))
        return STATUS_BAD_INPUT;
    struct heap_profile *old = query_profile(&context, by_type ? BY_TYPE : BY_FUNCTION, false, 0, 1);
    struct heap_profile *new = query_profile(&context, old->grouping, false, 1, 1);
    query_gather_diagnostics(&context);
    show(invocation, &context, old, new);
    heap_profile_free(old);
    heap_profile_free(new);
    return STATUS_DONE;
}
