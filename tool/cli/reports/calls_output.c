#include "tool/cli/reports/calls_output.h"

#include <stdio.h>

#include "tool/cli/progress.h"

static struct coarseness coarseness;

struct estimate calls_estimate(const struct tally *tally)
{
    return tally_estimate(tally, &coarseness, (struct confidence){Z_95, Z_95, .is_mixed = false});
}

void calls_note_sampling(const struct capture *capture)
{
    coarseness_include(&coarseness, capture);
}

void calls_print_allocated(const struct tally *tally)
{
    struct estimate estimate = calls_estimate(tally);
    printf(" %11s", tally->samples ? format_estimate(estimate.bytes, format_bytes).text : "-");
    if (coarseness.is_sampled)
        printf("  %s%-21s%s", style(STYLE_DIM),
               tally->samples ? format_interval(estimate.bytes, format_bytes).text : "", style(STYLE_PLAIN));
}

void calls_print_allocated_heading(const char *last)
{
    printf(" %11s%s  %s%s\n", "allocated", coarseness.is_sampled ? "  95% interval         " : "", last,
           style(STYLE_PLAIN));
}

json_object *calls_start_json(const struct query_context *context, const struct call_profile *profile)
{
    json_object *document = json_document(&context->diagnostics);
    json_set_bool(document, "exact", !coarseness.is_sampled);
    json_set_figures(
        json_set_object(document, "total"),
        tally_estimate(&profile->allocated, &coarseness, (struct confidence){Z_95, Z_95, .is_mixed = true}),
        profile->allocated.samples);
    return document;
}

const char *calls_ways_to_trace(const struct capture *capture)
{
    return capture_is_from_windows(capture) ? "-finstrument-functions or SPALL_SCOPE"
                                            : "`run --trace`, -finstrument-functions or SPALL_SCOPE";
}

void calls_gather_diagnostics(struct query_context *context, const struct call_profile *profile)
{
    const struct capture *capture = context->captures->pdata[0];
    progress_clear();
    if (capture->totals.calls == 0 && capture->totals.samples > 0 &&
        !call_filter_is_on(&((struct process *)capture->processes->pdata[0])->file.header.filter))
        diagnostics_add_warning(&context->diagnostics, "no calls were traced: that needs %s",
                                calls_ways_to_trace(capture));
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
