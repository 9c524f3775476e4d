/* Chooses what a .spall must leave out to stay within its size limit: first the shortest calls, then the inferred
 * spans, and then some of the marks. */
#pragma once

#include "tool/export/priority_sampling.h"
#include "tool/export/sample_text.h"
#include "tool/export/spall_writer.h"
#include "tool/export/timeline.h"

struct abridgement {
    bool drops_inferred;
    uint64_t threshold; /* marks of a lower priority are left out; 0 if every mark fits */
    struct priority_sampler sampler;
    uint64_t bytes_for_all_marks; /* with the calls around them, and the inferred spans if those were measured */
    /* Calls that contain no mark are left out if shorter than `boundary_ns`, and kept if at least `safe_ns` long.
     * Those in between are kept until `boundary_budget` bytes are used. All three are 0 if every call fits. */
    uint64_t boundary_ns, safe_ns;
    int64_t boundary_budget;
};

/* Plays the timeline to measure its parts, for a file of about `limit` bytes. Release the result with g_free. */
struct timeline_sizes *timeline_sizes_measure(const struct timeline *timeline, struct sample_texts *texts,
                                              uint64_t limit);

/* The bytes of all spans and marks. */
uint64_t timeline_sizes_total(const struct timeline_sizes *sizes);

/* `room` is the bytes that the spans and marks may take. This may play the timeline again. */
struct abridgement abridgement_for(struct timeline_sizes *sizes, uint64_t room);

static inline size_t whole_call_size(const struct whole_call *call)
{
    return spall_span_size(call->label->name, text_of(""));
}
