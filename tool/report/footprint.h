/* Sets what the program asked for against what the allocator and the kernel say that it had, at two moments of the
 * process whose RSS was highest. No filter of the query applies. */
#pragma once

#include "tool/replay/query.h"
#include "tool/replay/replay.h"
#include "tool/report/estimate.h"

struct footprint_level {
    struct tally requested; /* the live heap */
    double rounding;        /* what glibc's malloc adds to those blocks */
    double mapped;          /* anonymous mappings, but for those made with no access */
};

enum { FOOTPRINT_LARGEST, FOOTPRINT_LAST, FOOTPRINT_MOMENTS };

struct footprint {
    const struct process *process; /* NULL if there is no reading in the window */
    struct gauge_reading readings[FOOTPRINT_MOMENTS];
    struct footprint_level levels[FOOTPRINT_MOMENTS];
};

void footprint_start(struct footprint *footprint, const struct capture *capture, struct window window);

/* What glibc takes for a block: a word more, rounded up to 16 bytes, and at least 32. */
static inline uint64_t footprint_rounding(uint64_t size)
{
    return MAX((size + 23) & ~UINT64_C(15), 32) - size;
}

/* For every block, when it is freed or its process ends. */
static inline void footprint_add_life(struct footprint *footprint, const struct sample *sample, uint64_t time_ns)
{
    if (G_LIKELY(sample->time_ns > footprint->readings[FOOTPRINT_LARGEST].time_ns ||
                 time_ns < footprint->readings[FOOTPRINT_LARGEST].time_ns) &&
        G_LIKELY(time_ns < footprint->readings[FOOTPRINT_LAST].time_ns))
        return;
    if (sample->thread->process != footprint->process || (sample->flags & (SAMPLE_CUSTOM | SAMPLE_RESERVED)))
        return;
    for (int moment = 0; moment < FOOTPRINT_MOMENTS; moment++) {
        uint64_t then_ns = footprint->readings[moment].time_ns;
        if (G_LIKELY(time_ns < then_ns || sample->time_ns > then_ns))
            continue;
        struct footprint_level *level = &footprint->levels[moment];
        if (sample->flags & SAMPLE_MAPPING) {
            level->mapped += (double)sample->size;
        } else {
            tally_add(&level->requested, sample->size, sample->weight);
            level->rounding += sample->weight * (double)footprint_rounding(sample->size);
        }
    }
}

/* Bytes that the allocator holds beyond those requested, or a negative number if that is not known. For jemalloc that
 * is all that it has resident. For glibc it is headers and rounding only, without the free memory that it keeps. */
double footprint_overhead(const struct footprint *footprint, int moment);
