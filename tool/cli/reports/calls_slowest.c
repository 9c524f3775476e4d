#include "tool/cli/reports/calls_slowest.h"

#include <stdio.h>

#include "tool/cli/progress.h"
#include "tool/cli/reports/calls_output.h"
#include "tool/report/slow_calls.h"
#include "tool/symbols/function_pattern.h"

static void print_calls(const struct slow_call *calls, guint count)
{
    int width = (int)strlen("thread");
    for (const struct slow_call *slow = calls; slow < calls + count; slow++)
        width = MAX(width, (int)strlen(slow->call.thread->name));
    printf("%s%9s %9s %9s", style(STYLE_BOLD), "call", "start", "time");
    g_autofree char *last = g_strdup_printf("%-*s  what it did", width, "thread");
    calls_print_allocated_heading(last);
    for (const struct slow_call *slow = calls; slow < calls + count; slow++) {
        printf("%9s %9s %9s", slow->has_index ? format_count((double)slow->index).text : "-",
               duration(slow->call.start_ns).text, duration(slow->call.total_ns).text);
        calls_print_allocated(&slow->call.allocated);
        g_autofree char *words = slow->spent.is_known
                                     ? time_spent_describe(&slow->spent, slow->call.total_ns)
                                     : g_strdup(slow->call.how == SPAN_CUT ? "(it had not returned)" : "-");
        printf("  %-*s  %s\n", width, slow->call.thread->name, words);
    }
    if (capture_is_from_windows(calls->call.thread->process->capture))
        puts("Waits and page faults are not recorded on Windows.");
    else if (calls->call.thread->process->file.header.conditions & CONDITION_USAGE_REFUSED)
        puts("Waits and page faults were not recorded: the program had a seccomp filter or no_new_privs, or "
             "SPALL_ALLOC_WAITS was 0.");
}

static void print_contrast(const struct slow_calls *found, uint64_t top)
{
    const struct slow_call *worst = &g_array_index(found->slowest, struct slow_call, 0);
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
    printf("%s%11s %11s %17s  %s%s\n", style(STYLE_BOLD), "slowest", "median", "calls", "self time in",
           style(STYLE_PLAIN));
    for (guint i = 0; i < MIN(found->callees->len, top); i++)
        expect_name(g_array_index(found->callees, struct callee_contrast, i).name);
    for (guint i = 0; i < MIN(found->sites->len, top); i++)
        expect_group(g_array_index(found->sites, struct site_contrast, i).group);
    for (guint i = 0; i < MIN(found->callees->len, top); i++) {
        const struct callee_contrast *callee = &g_array_index(found->callees, struct callee_contrast, i);
        g_autofree char *calls = g_strdup_printf("%s / %s", format_count((double)callee->calls[0]).text,
                                                 format_count((double)callee->calls[1]).text);
        printf("%11s %11s %17s  ", duration(callee->self_ns[0]).text, duration(callee->self_ns[1]).text, calls);
        print_name(callee->name);
        puts(callee->name == worst->name ? " itself" : "");
    }
    if (found->sites->len > 0)
        printf("%s%11s %11s %17s  %s%s\n", style(STYLE_BOLD), "slowest", "median", "blocks", "allocated",
               style(STYLE_PLAIN));
    for (guint i = 0; i < MIN(found->sites->len, top); i++) {
        const struct site_contrast *site = &g_array_index(found->sites, struct site_contrast, i);
        struct estimate both[] = {calls_estimate(&site->allocated[0]), calls_estimate(&site->allocated[1])};
        g_autofree char *blocks = g_strdup_printf("%s / %s", format_estimate(both[0].count, format_count).text,
                                                  format_estimate(both[1].count, format_count).text);
        printf("%11s %11s %17s  ", format_estimate(both[0].bytes, format_bytes).text,
               format_estimate(both[1].bytes, format_bytes).text, blocks);
        print_group(site->group, BY_SITE_AND_TYPE);
    }
}

static void print_slowest(const struct slow_calls *found, uint64_t top)
{
    print_name(found->name);
    printf(": %s call%s; the median one took %s\n\n", format_count((double)found->call_count).text,
           plural((double)found->call_count), duration(found->median_ns).text);
    if (found->slowest->len == 0) {
        printf("None was slow enough for --keep-slow to keep it. The slowest took %s.\n", duration(found->max_ns).text);
        return;
    }
    print_calls(&g_array_index(found->slowest, struct slow_call, 0), found->slowest->len);
    print_contrast(found, top);
}

static void describe_spent(json_object *object, const struct time_spent *spent)
{
    json_set_count_if(object, "cpu_ns", spent->cpu_ns, spent->has_times);
    json_set_count_if(object, "wait_ns", spent->wait_ns, spent->has_times);
    json_set_count_if(object, "profiler_ns", spent->profiler_ns, spent->has_times);
    json_set_text(object, "wait_cause", spent->has_times && spent->wait_ns ? wait_causes_text(spent->causes) : NULL);
    json_set_count_if(object, "page_faults", spent->page_faults, spent->has_faults);
    json_set_count_if(object, "page_faults_low", spent->faults.least, spent->is_known);
    json_set_count_if(object, "page_faults_high", spent->faults.most, spent->is_known);
}

static void describe_call(json_object *object, const struct slow_call *slow)
{
    json_set_text(object, "name", slow->name);
    json_set_count_if(object, "index", slow->index, slow->has_index);
    json_set_count(object, "start_ns", slow->call.start_ns);
    json_set_count(object, "total_ns", slow->call.total_ns);
    json_set_count(object, "tid", slow->call.thread->tid);
    json_set_bool(object, "returned", slow->call.how == SPAN_RETURNED);
    describe_spent(object, &slow->spent);
    json_set_figures(object, calls_estimate(&slow->call.allocated), slow->call.allocated.samples);
}

static void describe_slowest(json_object *document, const struct slow_calls *found, uint64_t top)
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
    for (guint i = 0; i < MIN(found->callees->len, top); i++) {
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
    for (guint i = 0; i < MIN(found->sites->len, top); i++) {
        const struct site_contrast *site = &g_array_index(found->sites, struct site_contrast, i);
        json_object *object = json_append_object(sites);
        json_set_group(object, site->group, BY_SITE_AND_TYPE);
        for (size_t side = 0; side < G_N_ELEMENTS(sides); side++)
            json_set_figures(json_set_object(object, sides[side]), calls_estimate(&site->allocated[side]),
                             site->allocated[side].samples);
    }
}

/* The slowest calls of a muted function are probably not in the capture at all. Returns a new string, or NULL. */
static char *describe_muting(const struct capture *capture, const char *pattern)
{
    g_autofree char *remedy = capture_is_from_windows(capture) ? g_strdup("without SPALL_ALLOC_MUTE")
                                                               : g_strdup_printf("with --no-mute '%s'", pattern);
    EACH_POINTER (const char, name, capture->muted_names)
        if (function_matches(pattern, &(struct source_frame){.function = name}))
            return g_strdup_printf("%s was muted, so only its first calls were traced, and any slower one after them "
                                   "is missing; record %s to trace them all",
                                   name, remedy);
    return NULL;
}

int calls_show_slowest(struct query_context *context, const char *pattern, bool is_json)
{
    struct slow_calls found;
    struct capture *capture = context->captures->pdata[0];
    progress_start("reading", 2);
    slow_calls_find(&found, capture, context->names, &context->query, pattern,
                    context->top == UINT64_MAX ? 0 : context->top);
    g_autofree char *muting = describe_muting(capture, pattern);
    if (muting && is_json)
        diagnostics_add_warning(&context->diagnostics, "%s", muting);
    calls_gather_diagnostics(context, found.profile);
    if (found.call_count == 0 && muting) {
        cli_say("%s", muting);
    } else if (found.call_count == 0 && capture->totals.calls) {
        cli_say("no call of '%s' was found; `spall-alloc calls` lists the names, and * stands for any text", pattern);
    } else if (found.call_count == 0) {
        cli_say("no call of '%s' was found; tracing needs %s", pattern, calls_ways_to_trace(capture));
    } else if (is_json) {
        json_object *document = calls_start_json(context, found.profile);
        describe_slowest(document, &found, context->has_top ? context->top : UINT64_MAX);
        json_print(document);
    } else {
        if (muting)
            printf("%s\n\n", muting);
        print_slowest(&found, context->top);
        print_warnings(&context->diagnostics);
    }
    int status = found.call_count ? STATUS_DONE : STATUS_BAD_INPUT;
    slow_calls_clear(&found);
    return status;
}
