/* What goes into a page's payload. The modules of tool/viewer/page/capture/ read each part back. */
#pragma once

#include "tool/viewer/data/kept_samples.h"
#include "tool/viewer/data/kept_spans.h"
#include "tool/viewer/data/payload.h"

/* The processes, their threads and gauges, and their lowest sampling rates. */
void encode_processes(struct payload *payload, const struct capture *capture, struct window window);
/* `calls` has the figures of all calls, kept or not. `spent` is that of struct followed_calls. */
void encode_spans(struct payload *payload, const struct kept_spans *spans, const struct call_profile *calls,
                  const struct time_spent *spent);
void encode_samples(struct payload *payload, const struct kept_samples *kept, const struct folding *folding);
