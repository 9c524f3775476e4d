/* What the two forms of `calls` share: the table of functions, and --slowest. */
#pragma once

#include "tool/cli/figures.h"
#include "tool/cli/query_context.h"
#include "tool/report/call_profile.h"

/* Call it before the others. */
void calls_note_sampling(const struct capture *capture);
struct estimate calls_estimate(const struct tally *tally);

static inline struct formatted duration(uint64_t nanoseconds)
{
    return format_duration((double)nanoseconds);
}

/* The column of allocated bytes, with their interval if they are sampled. `last` is the heading that follows. */
void calls_print_allocated(const struct tally *tally);
void calls_print_allocated_heading(const char *last);

void calls_gather_diagnostics(struct query_context *context, const struct call_profile *profile);
json_object *calls_start_json(const struct query_context *context, const struct call_profile *profile);

/* For a message that says what tracing needs. */
const char *calls_ways_to_trace(const struct capture *capture);
