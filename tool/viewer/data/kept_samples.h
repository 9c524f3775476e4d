/* The samples that a page shows: those that were live at some time in its window. Past a limit it keeps a random subset
 * with larger weights, drawn by priority sampling, which leaves every sum unbiased. */
#pragma once

#include "tool/report/call_usages.h"
#include "tool/report/groups.h"
#include "tool/report/leak_results.h"

struct kept_sample {
    struct sample sample;
    const struct group *site, *type;
    uint64_t end_ns;                        /* of its free, or of its process */
    const struct recorded_thread *freed_by; /* NULL if it was never freed */
    uint64_t begin_event, end_event;        /* positions in the replay, which order events with equal times */
    uint32_t depth;                         /* of the traced calls around it */
    double importance, priority;
    const struct holder_chain *chain; /* NULL unless a leak scan saw it */
};

struct kept_samples {
    GArray *samples;               /* of struct kept_sample; in order of allocation once they are gathered */
    struct grouper *sites, *types; /* they see every sample, as those of `report` do */
    uint64_t seen;
    uint64_t earlier; /* samples that ended before the window */
    double threshold; /* a sample of less importance may be left out; 0 if none is */
};

/* `calls` and `usages` are fed by the same replay. */
void kept_samples_gather(struct kept_samples *kept, struct capture *capture, struct names *names,
                         const struct query *query, uint64_t limit, struct call_profile *calls,
                         struct call_usages *usages);
void kept_samples_reduce(struct kept_samples *kept, uint64_t limit);
void kept_samples_clear(struct kept_samples *kept);

/* How many allocations it stands for, now that others may be left out. */
static inline double kept_sample_weight(const struct kept_samples *kept, const struct kept_sample *sample)
{
    return sample->sample.weight * MAX(1, kept->threshold / sample->importance);
}
