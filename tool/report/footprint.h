/* Compares the bytes that the program requested with the allocator's and the kernel's figures. It looks at the process
 * with the highest RSS, at its largest and at its last reading. The query's filters do not apply. */
#pragma once

#include "tool/capture/readings.h"
#include "tool/replay/query.h"
#include "tool/replay/replay.h"
#include "tool/report/estimate.h"

struct footprint_level {
    struct tally requested; /* the live heap */
    double rounding;        /* what glibc's malloc adds to those blocks */
    double mapped;          /* anonymous mappings, except those made with PROT_NONE */
};

enum { FOOTPRINT_LARGEST, FOOTPRINT_LAST, FOOTPRINT_MOMENTS };

struct footprint {
    const struct process *process; /* NULL if there is no reading in the window */
    struct gauge_reading readings[FOOTPRINT_MOMENTS];
    struct footprint_level levels[FOOTPRINT_MOMENTS];
};

void footprint_start(struct footprint *footprint, const struct capture *capture, struct window window);

/* The periods of the window in which the process's RSS is unknown. */
GArray *footprint_gaps(const struct footprint *footprint, struct window window);

/* glibc's overhead for a block: it adds a word, rounds up to 16 bytes, and uses at least 32. */
static inline uint64_t footprint_rounding(uint64_t size)
{
    return MAX((size + 23) & ~UINT64_C(15), 32) - size;
}

/* Call it for every block, when the block is freed, passes to an heir, or its holder ends. */
static inline void footprint_add_lifetime(struct footprint *footprint, const struct sample *sample, uint64_t time_ns)
{
    if (G_LIKELY(sample->time_ns > footprint->readings[FOOTPRINT_LARGEST].time_ns ||
                 time_ns < footprint->readings[FOOTPRINT_LARGEST].time_ns) &&
        G_LIKELY(time_ns < footprint->readings[FOOTPRINT_LAST].time_ns))
        return;
    if (sample->holder != footprint->process || (sample->flags & (SAMPLE_CUSTOM | SAMPLE_RESERVED)))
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

/* The bytes that the allocator holds beyond those requested, or a negative number if that is unknown. For jemalloc this
 * covers all its resident memory. For glibc it covers only headers and rounding, not free memory. */
double footprint_overhead(const struct footprint *footprint, int moment);
