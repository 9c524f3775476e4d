#include <stdio.h>

#include "tool/cli/figures.h"
#include "tool/cli/progress.h"
#include "tool/cli/query_context.h"
#include "tool/report/slow_calls.h"

enum { DEFAULT_TOP = 20, DEFAULT_SLOWEST = 5, MAX_CONTRASTS_SHOWN = 5 };

static struct coarseness coarseness;

static struct estimate estimate_of(const struct tally *tally)
{
    return tally_estimate(tally, &coarseness, (struct confidence){Z_95, Z_95, false});
}

static struct formatted duration(uint64_t nanoseconds)
{
    return format_duration((double)nanoseconds);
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

static void print_allocated(const struct tally *tally)
{
    struct estimate estimate = estimate_of(tally);
    printf(" %11s", tally->samples ? format_estimate(estimate.bytes, format_bytes).text : "-");
    if (coarseness.is_sampled)
        printf("  %s%-21s%s", style(STYLE_DIM),
               tally->samples ? format_interval(estimate.bytes, format_bytes).text : "", style(STYLE_PLAIN));
}

static void print_allocated_heading(const char *last)
{
    printf(" %11s%s  %s%s\n", "allocated", coarseness.is_sampled ? "  95% interval         " : "", last,
           style(STYLE_PLAIN));
}

static void print_functions(const GPtrArray *rows, uint64_t top)
{
    printf("%s%11s %8s %8s %8s %8s %8s", style(STYLE_BOLD), "calls", "total", "self", "median", "p99", "max");
    print_allocated_heading("function");
    for (guint i = 0; i < MIN(rows->len, top); i++) {
        struct function_stats *stats = rows->pdata[i];
        struct group group = group_of(stats);
        printf("%11s %8s %8s %8s %8s %8s", format_count((double)stats->calls).text, duration(stats->total_ns).text,
               duration(stats->self_ns).text, duration(durations_percentile(&stats->durations, 50)).text,
               duration(durations_percentile(&stats->durations, 99)).text, duration(stats->durations.max).text);
        print_allocated(&stats->allocated);
        fputs("  ", stdout);
        print_group(&group, BY_SITE);
    }
    if (rows->len > top)
        printf("and %s more (--top 0 shows all)\n", format_count((double)(rows->len - top)).text);
}

static json_object *start_json(const struct query_context *context, const struct call_profile *profile)
{
    json_object *document = json_document(&context->diagnostics);
    json_set_bool(document, "exact", !coarseness.is_sampled);
    json_set_figures(json_set_object(document, "total"),
                     tally_estimate(&profile->allocated, &coarseness, (struct confidence){Z_95, Z_95, true}),
                     profile->allocated.samples);
    return document;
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
        json_set_count(object, "median_ns", durations_percentile(&stats->durations, 50));
        json_set_count(object, "p99_ns", durations_percentile(&stats->durations, 99));
        json_set_count(object, "max_ns", stats->durations.max);
        json_set_bool(object, "percentiles_exact", durations_are_exact(&stats->durations));
        json_set_figures(object, estimate_of(&stats->allocated), stats->allocated.samples);
    }
}

static void gather_diagnostics(struct query_context *context, const struct call_profile *profile)
{
    const struct capture *capture = context->captures->pdata[0];
    progress_clear();
    if (capture->totals.calls == 0 && capture->totals.samples > 0 &&
        !call_filter_is_on(&((struct process *)capture->processes->pdata[0])->file.header.filter))
        diagnostics_add_warning(&context->diagnostics,
                                "no calls were traced: that needs -finstrument-functions or SPALL_SCOPE");
    if (profile->suspensions > 0)
        diagnostics_add_warning(&context->diagnostics,
                                "fibers were suspended: medians, maxima and the slowest calls treat each part "
                                "of a call between suspensions as a separate call");
    query_gather_diagnostics(context);
    context->diagnostics.is_complete &= !context->diagnostics.omits_calls;
}

static int show_functions(struct query_context *context, bool is_json)
{
    struct capture *capture = context->captures->pdata[0];
    struct call_profile *profile = call_profile_new(capture, &context->query);
    struct visitor visitor = call_profile_fast_visitor(profile);
    progress_start("reading", 1);
    replay(capture, context->names, &visitor);
    gather_diagnostics(context, profile);
    g_autoptr(GPtrArray) rows = call_profile_rows(profile);
    for (guint i = rows->len; i-- > 0;)
        if (is_stall(rows->pdata[i]))
            g_ptr_array_remove_index(rows, i);
    if (is_json) {
        json_object *document = start_json(context, profile);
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

static void print_slowest(const struct slow_calls *found)
{
    const struct slow_call *worst = &g_array_index(found->slowest, struct slow_call, 0);
    printf("%s: %s call%s; the median one took %s\n\n", worst->name, format_count((double)found->call_count).text,
           plural((double)found->call_count), duration(found->median.call.total_ns).text);
    printf("%s%9s %9s %9s", style(STYLE_BOLD), "call", "start", "time");
    print_allocated_heading("thread");
    for (const struct slow_call *slow = worst; slow < worst + found->slowest->len; slow++) {
        printf("%9s %9s %9s", format_count((double)slow->index).text, duration(slow->call.start_ns).text,
               duration(slow->call.total_ns).text);
        print_allocated(&slow->call.allocated);
        printf("  %s%s\n", slow->call.thread->name, slow->call.how == SPAN_CUT ? " (it had not returned)" : "");
    }
    printf("\nCall %s against the median one, call %s:\n", format_count((double)worst->index).text,
           format_count((double)found->median.index).text);
    printf("%s%11s %11s %17s  %s%s\n", style(STYLE_BOLD), "slowest", "median", "calls", "time in", style(STYLE_PLAIN));
    for (guint i = 0; i < MIN(found->callees->len, MAX_CONTRASTS_SHOWN); i++) {
        const struct callee_contrast *callee = &g_array_index(found->callees, struct callee_contrast, i);
        g_autofree char *calls = g_strdup_printf("%s / %s", format_count((double)callee->calls[0]).text,
                                                 format_count((double)callee->calls[1]).text);
        printf("%11s %11s %17s  %s%s\n", duration(callee->total_ns[0]).text, duration(callee->total_ns[1]).text, calls,
               callee->name, callee->name == worst->name ? " itself" : "");
    }
    if (found->sites->len > 0)
        printf("%s%11s %11s %17s  %s%s\n", style(STYLE_BOLD), "slowest", "median", "blocks", "allocated",
               style(STYLE_PLAIN));
    for (guint i = 0; i < MIN(found->sites->len, MAX_CONTRASTS_SHOWN); i++) {
        const struct site_contrast *site = &g_array_index(found->sites, struct site_contrast, i);
        struct estimate both[] = {estimate_of(&site->allocated[0]), estimate_of(&site->allocated[1])};
        g_autofree char *blocks = g_strdup_printf("%s / %s", format_estimate(both[0].count, format_count).text,
                                                  format_estimate(both[1].count, format_count).text);
        printf("%11s %11s %17s  ", format_estimate(both[0].bytes, format_bytes).text,
               format_estimate(both[1].bytes, format_bytes).text, blocks);
        print_group(site->group, BY_SITE_AND_TYPE);
    }
}

static void describe_call(json_object *object, const struct slow_call *slow)
{
    json_set_text(object, "name", slow->name);
    json_set_count(object, "index", slow->index);
    json_set_count(object, "start_ns", slow->call.start_ns);
    json_set_count(object, "total_ns", slow->call.total_ns);
    json_set_count(object, "tid", slow->call.thread->tid);
    json_set_bool(object, "returned", slow->call.how == SPAN_RETURNED);
    json_set_figures(object, estimate_of(&slow->call.allocated), slow->call.allocated.samples);
}

static void describe_slowest(json_object *document, const struct slow_calls *found)
{
    static const char *const sides[] = {"slowest", "median"};
    json_set_count(document, "calls", found->call_count);
    json_object *rows = json_set_array(document, "rows");
    for (guint i = 0; i < found->slowest->len; i++)
        describe_call(json_append_object(rows), &g_array_index(found->slowest, struct slow_call, i));
    describe_call(json_set_object(document, "median"), &found->median);
    json_object *callees = json_set_array(document, "callees");
    for (guint i = 0; i < found->callees->len; i++) {
        const struct callee_contrast *callee = &g_array_index(found->callees, struct callee_contrast, i);
        json_object *object = json_append_object(callees);
        json_set_text(object, "name", callee->name);
        for (size_t side = 0; side < G_N_ELEMENTS(sides); side++) {
            json_object *figures = json_set_object(object, sides[side]);
            json_set_count(figures, "calls", callee->calls[side]);
            json_set_count(figures, "total_ns", callee->total_ns[side]);
            json_set_count(figures, "self_ns", callee->self_ns[side]);
        }
    }
    json_object *sites = json_set_array(document, "allocations");
    for (guint i = 0; i < found->sites->len; i++) {
        const struct site_contrast *site = &g_array_index(found->sites, struct site_contrast, i);
        json_object *object = json_append_object(sites);
        json_set_group(object, site->group, BY_SITE_AND_TYPE);
        for (size_t side = 0; side < G_N_ELEMENTS(sides); side++)
            json_set_figures(json_set_object(object, sides[side]), estimate_of(&site->allocated[side]),
                             site->allocated[side].samples);
    }
}

static int show_slowest(struct query_context *context, const char *pattern, bool is_json)
{
    struct slow_calls found;
    struct capture *capture = context->captures->pdata[0];
    progress_start("reading", 2);
    slow_calls_find(&found, capture, context->names, &context->query, pattern,
                    context->top == UINT64_MAX ? 0 : context->top);
    gather_diagnostics(context, found.profile);
    if (found.call_count == 0) {
        cli_say("no call of '%s' was found; %s", pattern,
                capture->totals.calls ? "`spall-alloc calls` lists the names, and * stands for any text"
                                      : "tracing needs -finstrument-functions or SPALL_SCOPE");
    } else if (is_json) {
        json_object *document = start_json(context, found.profile);
        describe_slowest(document, &found);
        json_print(document);
    } else {
        print_slowest(&found);
        print_warnings(&context->diagnostics);
    }
    int status = found.call_count ? STATUS_DONE : STATUS_BAD_INPUT;
    slow_calls_clear(&found);
    return status;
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
    if (invocation->operand_count != 1)
        return cli_fail(invocation, "calls needs one capture, as in: %s", invocation->command->example);
    if (!query_open(&context, invocation->operands, 1))
        return STATUS_BAD_INPUT;
    coarseness_include(&coarseness, context.captures->pdata[0]);
    return pattern ? show_slowest(&context, pattern, is_json) : show_functions(&context, is_json);
}
