#include <stdio.h>

#include "tool/cli/figures.h"
#include "tool/cli/progress.h"
#include "tool/cli/query_context.h"
#include "tool/report/slow_calls.h"
#include "tool/symbols/function_pattern.h"

enum { DEFAULT_TOP = 20, DEFAULT_SLOWEST = 5, MAX_CONTRASTS_SHOWN = 5 };

static struct coarseness coarseness;

static struct estimate estimate_of(const struct tally *tally)
{
    return tally_estimate(tally, &coarseness, (struct confidence){Z_95, Z_95, .is_mixed = false});
}

static struct formatted duration(uint64_t nanoseconds)
{
    return format_duration((double)nanoseconds);
}

/* A function has no duration if only a forked child's piece of its call is known. */
static struct formatted known_duration(const struct function_stats *stats, uint64_t nanoseconds)
{
    return stats->durations.count ? duration(nanoseconds) : (struct formatted){"-"};
}

static void set_if_known(json_object *object, const char *key, uint64_t value, bool is_known)
{
    if (is_known)
        json_set_count(object, key, value);
    else
        json_set_text(object, key, NULL);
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
               duration(stats->self_ns).text, known_duration(stats, durations_percentile(&stats->durations, 50)).text,
               known_duration(stats, durations_percentile(&stats->durations, 99)).text,
               known_duration(stats, stats->durations.max).text);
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
    json_set_figures(
        json_set_object(document, "total"),
        tally_estimate(&profile->allocated, &coarseness, (struct confidence){Z_95, Z_95, .is_mixed = true}),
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
        bool has_durations = stats->durations.count > 0;
        set_if_known(object, "median_ns", durations_percentile(&stats->durations, 50), has_durations);
        set_if_known(object, "p99_ns", durations_percentile(&stats->durations, 99), has_durations);
        set_if_known(object, "max_ns", stats->durations.max, has_durations);
        json_set_count(object, "dropped_calls", stats->dropped_calls);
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
        diagnostics_add_warning(
            &context->diagnostics,
            "no calls were traced: that needs `run --trace`, -finstrument-functions or SPALL_SCOPE");
    if (profile->suspensions > 0)
        diagnostics_add_warning(&context->diagnostics,
                                "fibers were suspended: medians, maxima and the slowest calls treat each part "
                                "of a call between suspensions as a separate call");
    if (profile->has_estimated_calls)
        diagnostics_add_warning(&context->diagnostics,
                                "the calls that --keep-slow dropped are counted in batches, so their number and "
                                "times in this window are estimates");
    query_gather_diagnostics(context);
    context->diagnostics.is_complete &= !context->diagnostics.omits_calls;
}

static int show_functions(struct query_context *context, bool is_json)
{
    struct capture *capture = context->captures->pdata[0];
    struct call_profile *profile = call_profile_new(capture, &context->query);
    call_profile_add_dropped(profile, capture, context->names);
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
    printf("%s: %s call%s; the median one took %s\n\n", found->name, format_count((double)found->call_count).text,
           plural((double)found->call_count), duration(found->median_ns).text);
    if (found->slowest->len == 0) {
        printf("None was slow enough for --keep-slow to keep it. The slowest took %s.\n", duration(found->max_ns).text);
        return;
    }
    const struct slow_call *worst = &g_array_index(found->slowest, struct slow_call, 0);
    printf("%s%9s %9s %9s", style(STYLE_BOLD), "call", "start", "time");
    print_allocated_heading("thread");
    for (const struct slow_call *slow = worst; slow < worst + found->slowest->len; slow++) {
        printf("%9s %9s %9s", slow->has_index ? format_count((double)slow->index).text : "-",
               duration(slow->call.start_ns).text, duration(slow->call.total_ns).text);
        print_allocated(&slow->call.allocated);
        printf("  %s%s\n", slow->call.thread->name, slow->call.how == SPAN_CUT ? " (it had not returned)" : "");
    }
    if (worst->has_index)
        printf("\nCall %s against ", format_count((double)worst->index).text);
    else
        fputs("\nThe slowest call against ", stdout);
    if (found->dropped_count > 0)
        printf("the recorded call nearest to the median, which took %s:\n", duration(found->median.call.total_ns).text);
    else if (found->median.has_index)
        printf("the median one, call %s:\n", format_count((double)found->median.index).text);
    else
        puts("the median one:");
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
    set_if_known(object, "index", slow->index, slow->has_index);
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
    json_set_count(document, "dropped_calls", found->dropped_count);
    json_set_count(document, "median_ns", found->median_ns);
    json_object *rows = json_set_array(document, "rows");
    for (guint i = 0; i < found->slowest->len; i++)
        describe_call(json_append_object(rows), &g_array_index(found->slowest, struct slow_call, i));
    if (found->median.name)
        describe_call(json_set_object(document, "median"), &found->median);
    else
        json_set_text(document, "median", NULL);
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

/* The slowest calls of a muted function are probably not in the capture at all. Returns a new string, or NULL. */
static char *describe_muting(const struct capture *capture, const char *pattern)
{
    EACH_POINTER (const char, name, capture->muted_names)
        if (function_matches(pattern, &(struct source_frame){.function = name}))
            return g_strdup_printf("%s was muted, so only its first calls were traced, and any slower one after them "
                                   "is missing; record with --no-mute '%s' to trace them all",
                                   name, pattern);
    return NULL;
}

static int show_slowest(struct query_context *context, const char *pattern, bool is_json)
{
    struct slow_calls found;
    struct capture *capture = context->captures->pdata[0];
    progress_start("reading", 2);
    slow_calls_find(&found, capture, context->names, &context->query, pattern,
                    context->top == UINT64_MAX ? 0 : context->top);
    g_autofree char *muting = describe_muting(capture, pattern);
    if (muting && is_json)
        diagnostics_add_warning(&context->diagnostics, "%s", muting);
    gather_diagnostics(context, found.profile);
    if (found.call_count == 0 && muting) {
        cli_say("%s", muting);
    } else if (found.call_count == 0) {
        cli_say("no call of '%s' was found; %s", pattern,
                capture->totals.calls ? "`spall-alloc calls` lists the names, and * stands for any text"
                                      : "tracing needs `run --trace`, -finstrument-functions or SPALL_SCOPE");
    } else if (is_json) {
        json_object *document = start_json(context, found.profile);
        describe_slowest(document, &found);
        json_print(document);
    } else {
        if (muting)
            printf("%s\n\n", muting);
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
