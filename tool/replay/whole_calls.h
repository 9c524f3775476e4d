/* Nearly all of a traced program is calls that begin and return with nothing but other such calls between. They can
 * be handed on in runs, which costs a fraction of a begin and an end for each. */
#pragma once

#include "tool/replay/names.h"

struct whole_call {
    const struct label *label; /* of a function */
    uint64_t begin_ns, end_ns;
    struct whole_call *caller;
};

/* A run has at least one call, and is in order of start. Its outermost calls have the same `caller` as the first,
 * which is only to be compared. It is valid during the call. */
typedef void whole_calls_visit(void *context, const struct recorded_thread *thread, const struct whole_call *calls,
                               size_t count);
