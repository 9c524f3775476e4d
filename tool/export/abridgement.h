/* Chooses what a .spall must leave out to stay within its size limit. */
#pragma once

#include "tool/export/lanes.h"
#include "tool/export/sample_text.h"
#include "tool/export/spall_writer.h"
#include "tool/export/timeline.h"

struct abridgement {
    bool drops_inferred;
    enum args_detail detail;
    /* Calls that contain no allocation are left out if shorter than `boundary_ns`, and kept if at least `safe_ns` long.
     * Those in between are kept until `boundary_budget` bytes are used. All three are 0 if every call fits. */
    uint64_t boundary_ns, safe_ns;
    int64_t boundary_budget;
};

/* Plays the timeline to measure its parts. Release the result with g_free. */
struct timeline_sizes *timeline_sizes_measure(const struct timeline *timeline, struct sample_texts *texts);

struct abridgement abridgement_for(const struct timeline_sizes *sizes, uint64_t limit, const struct lanes *lanes,
                                   guint thread_count);

static inline size_t whole_call_size(const struct whole_call *call)
{
    return spall_span_size(call->label->name, text_of(""));
}
