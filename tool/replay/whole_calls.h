/* A whole call is one that begins and returns with nothing but other whole calls in between. They make up most of a
 * traced program. Passing them to a visitor in runs (arrays) is much cheaper than a begin and an end for each. */
#pragma once

#include "tool/replay/names.h"

struct whole_call {
    const struct label *label; /* of a function */
    uint64_t begin_ns, end_ns;
    struct whole_call *caller;
};

/* A run has at least one call, is sorted by start, and is valid only during the callback. Its outermost calls have the
 * same `caller` as its first call. That pointer may be compared, but not dereferenced. */
typedef void whole_calls_visit(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                               size_t count);
