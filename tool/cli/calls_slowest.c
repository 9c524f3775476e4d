#include "tool/cli/calls_slowest.h"

#include <stdio.h>

#include "tool/cli/calls_output.h"
#include "tool/cli/progress.h"
#include "tool/report/slow_calls.h"
#include "tool/symbols/function_pattern.h"

/* A part of a call's time is put into words if it is at least this share. */
enum { SHOWN_SHARE_DIVISOR = 50 };
enum { USUAL_FAULT_NS = 1000 };

static void append_range(GString *text, struct bounds range, struct formatted (*format)(double))
{
    if (range.least == 0)
        g_string_append(text, "up to ");
    else if (range.least != range.most)
        g_string_append_printf(text, "%s to ", format((double)range.least).text);
    g_string_append(text, format((double)range.most).text);
}

static void append_times(GString *text, const struct time_spent *spent, uint64_t total_ns)
{
    struct part {
        const char *verb;
        uint64_t ns;
    } parts[] = {{"computed", spent->cpu_ns},
                 {wait_causes_text(spent->causes), spent->wait_ns},
                 {"held up by spall-alloc", spent->profiler_ns}};
    for (size_t shown = 0; shown < G_N_ELEMENTS(parts); shown++) {
        struct part *longest = parts;
        for (struct part *part = parts; part < parts + G_N_ELEMENTS(parts); part++)
            longest = part->ns > longest->ns ? part : longest;
        if (shown > 0 && longest->ns <= total_ns / SHOWN_SHARE_DIVISOR)
            return;
        g_string_append_printf(text, "%s%s %s", shown > 0 ? ", " : "", longest->verb, duration(longest->ns).text);
        longest->ns = 0;
    }
}

/* Such as "blocked 5.06 ms, computed 310 us, 96 page faults". Returns a new string. */
static char *describe_time(const struct slow_call *slow)
{
    const struct time_spent *spent = &slow->spent;
    if (!spent->is_known)
        return g_strdup(slow->call.how == SPAN_CUT ? "(it had not returned)" : "-");
    GString *text = g_string_new("");
    if (spent->has_times) {
        append_times(text, spent, slow->call.total_ns);
    } else {
        g_string_append(text, "may have waited ");
        append_range(text, spent->waited, format_duration);
    }
    struct bounds faults = spent->has_faults ? (struct bounds){spent->page_faults, spent->page_faults} : spent->faults;
    /* Faults that may not even be the call's are mentioned only if they could explain some of its time. */
    if (faults.least > 0 || faults.most > slow->call.total_ns / SHOWN_SHARE_DIVISOR / USUAL_FAULT_NS) {
        append_range(g_string_append(text, ", "), faults, format_count);
        g_string_append_printf(text, " page fault%s", plural((double)faults.most));
    }
    return g_string_free(text, FALSE);
}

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
        g_autofree char *words = describe_time(slow);
        printf("  %-*s  %s\n", width, slow->call.thread->name, words);
    }
    if (calls->call.thread->process->file.header.conditions & CONDITION_USAGE_REFUSED)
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
    for (guint i = 0; i < MIN(found->callees->len, top); i++) {
        const struct callee_contrast *callee = &g_array_index(found->callees, struct callee_contrast, i);
        g_autofree char *calls = g_strdup_printf("%s / %s", format_count((double)callee->calls[0]).text,
                                                 format_count((double)callee->calls[1]).text);
        printf("%11s %11s %17s  %s%s\n", duration(callee->self_ns[0]).text, duration(callee->self_ns[1]).text, calls,
               callee->name, callee->name == worst->name ? " itself" : "");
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
    printf("%s: %s call%s; the median one took %s\n\n", found->name, format_count((double)found->call_count).text,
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
    EACH_POINTER (const char, name, capture->muted_names)
        if (function_matches(pattern, &(struct source_frame){.function = name}))
            return g_strdup_printf("%s was muted, so only its first calls were traced, and any slower one after them "
                                   "is missing; record with --no-mute '%s' to trace them all",
                                   name, pattern);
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
    } else if (found.call_count == 0) {
        cli_say("no call of '%s' was found; %s", pattern,
                capture->totals.calls ? "`spall-alloc calls` lists the names, and * stands for any text"
                                      : "tracing needs `run --trace`, -finstrument-functions or SPALL_SCOPE");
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
