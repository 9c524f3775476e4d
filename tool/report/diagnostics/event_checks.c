/* Checks of the events that a replay found: incomplete backtraces, and why there are no calls or no samples. */
#include "tool/report/diagnostics/checks.h"

#include "tool/capture/formatting.h"
#include "tool/capture/process.h"
#include "tool/symbols/short_names.h"

static char *check_deep_stacks(const struct diagnostics_input *input)
{
    uint64_t count = input->capture->totals.deep_stacks;
    if (count == 0)
        return NULL;
    return g_strdup_printf("backtraces deeper than %s frames lost their outer frames (%s)",
                           format_count(MAX_BACKTRACE_FRAMES).text, format_count((double)count).text);
}

static char *check_broken_stacks(const struct diagnostics_input *input)
{
    uint64_t count = input->capture->totals.broken_stacks;
    if (count == 0)
        return NULL;
    return g_strdup_printf("backtraces that end at code with no unwind tables, or at the start of a fiber: %s",
                           format_count((double)count).text);
}

static char *list_after(const char *message, const GPtrArray *names)
{
    if (names->len == 0)
        return NULL;
    GString *text = g_string_new(message);
    short_names_append_list(g_string_append(text, ": "), names, DIAGNOSTICS_MAX_LISTED);
    if (names->len > DIAGNOSTICS_MAX_LISTED)
        g_string_append_printf(text, ", and %u more", names->len - DIAGNOSTICS_MAX_LISTED);
    return g_string_free(text, FALSE);
}

static char *check_overlong_calls(const struct diagnostics_input *input)
{
    return list_after("traced calls and backtraces disagree: some calls of these functions seem to have ended unseen, "
                      "so their times and bytes may be too high",
                      input->capture->overlong_names);
}

static char *check_merged_calls(const struct diagnostics_input *input)
{
    return list_after("the compiler merged code of these traced functions with other code, so some backtraces name "
                      "another function in their place",
                      input->capture->merged_names);
}

static bool is_empty(const struct capture *capture)
{
    const struct totals *totals = &capture->totals;
    return totals->calls == 0 && totals->samples == 0 && totals->mappings == 0 && capture->kept_from_ns == 0;
}

static const char *explain_no_calls(const struct diagnostics_input *input)
{
    if (input->so_far->omits_calls)
        return "no call was kept";
    if (capture_is_from_windows(input->capture))
        return "no calls were traced: build with -finstrument-functions";
    EACH_POINTER (struct process, process, input->capture->processes)
        if (process->file.header.conditions & CONDITION_HAS_PATCHES)
            return "no calls were traced: no function that --trace patched was called";
    return "no calls were traced: add --trace '*', or build with -finstrument-functions";
}

static char *explain_no_samples(const struct capture *capture)
{
    if (rate_is_zero(capture->manifest.rate))
        return g_strdup("no allocation was sampled: the rate is 0");
    if (capture_is_exact(capture) && capture->processes->len > 0 && process_was_attached(capture->processes->pdata[0]))
        return g_strdup("the program made no allocations while it was recorded");
    if (capture_is_exact(capture))
        return g_strdup("the program made no allocations");
    return g_strdup_printf(
        "no allocation was sampled at rate %s: the program allocates little or nothing (rate 1 takes every allocation)",
        format_rate(capture->manifest.rate).text);
}

static char *check_empty(const struct diagnostics_input *input)
{
    if (!is_empty(input->capture))
        return NULL;
    if (!input->so_far->is_complete) /* an earlier warning has the reason */
        return g_strdup("the recording is empty");
    g_autofree char *no_samples = explain_no_samples(input->capture);
    return g_strdup_printf("the recording is empty: %s, and %s", no_samples, explain_no_calls(input));
}

static char *check_no_calls_or_no_samples(const struct diagnostics_input *input)
{
    const struct capture *capture = input->capture;
    if (is_empty(capture) || !input->so_far->is_complete)
        return NULL;
    if (capture->totals.calls == 0 && !input->so_far->omits_calls)
        return g_strdup(explain_no_calls(input));
    return capture->totals.samples == 0 ? explain_no_samples(capture) : NULL;
}

const struct diagnostics_check diagnostics_event_checks[] = {
    /* A filter by function counts the samples that this leaves in doubt: see EXCLUDED_CUT_STACK. */
    {DIAGNOSTICS_LOSS, .for_capture = check_deep_stacks, .needs = DIAGNOSTICS_NEEDS_REPLAY, .spares = ALL_FIGURES},
    {DIAGNOSTICS_HEAP_NOTE, .for_capture = check_broken_stacks, .needs = DIAGNOSTICS_NEEDS_REPLAY},
    {DIAGNOSTICS_HEAP_NOTE, .for_capture = check_merged_calls, .needs = DIAGNOSTICS_NEEDS_REPLAY},
    {DIAGNOSTICS_WARNING, .for_capture = check_overlong_calls, .needs = DIAGNOSTICS_NEEDS_REPLAY},
    {DIAGNOSTICS_WARNING, .for_capture = check_empty, .needs = DIAGNOSTICS_NEEDS_TOTALS},
    {DIAGNOSTICS_NOTE, .for_capture = check_no_calls_or_no_samples, .needs = DIAGNOSTICS_NEEDS_TOTALS},
    {0},
};
