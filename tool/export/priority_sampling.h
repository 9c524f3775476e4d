/* Thins a timeline's marks by priority sampling. A mark's priority is its importance divided by a uniform random
 * number, and the marks that reach a threshold stay. Each then has its weight divided by its chance of staying.
 *
 * Sums of the new weights are unbiased, even though the threshold is the lowest at which the marks fit: whether a mark
 * reaches it depends only on where the other marks would put it. */
#pragma once

#include "format/histogram.h"
#include "tool/replay/replay.h"

/* Each pass over the same marks starts from a copy of one sampler, and so draws the same priorities. */
struct priority_sampler {
    uint64_t random;
    struct {
        double count, bytes;
    } seen[MEMORY_KINDS];
};

struct priority {
    uint64_t importance;
    uint32_t rank; /* the priority's histogram bucket; never 0 */
};

/* Weights are raised by a whole number of hundredths, which keeps their texts short. */
enum { WEIGHT_STEPS = 100 };

static inline struct priority_sampler priority_sampler_new(uint64_t seed)
{
    /* The constant keeps these draws apart from the library's, which use the same seed. */
    struct priority_sampler sampler = {.random = seed ^ UINT64_C(0x6a09e667f3bcc908)};
    /* Start as if there had been some small blocks, so that the first few do not decide the mean. */
    for (int kind = 0; kind < MEMORY_KINDS; kind++)
        sampler.seen[kind].bytes = 64 * (sampler.seen[kind].count = 4096);
    return sampler;
}

/* SplitMix64. The result is in (0, 1]. */
static inline double priority_sampler_uniform(struct priority_sampler *sampler)
{
    uint64_t bits = sampler->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)(int64_t)(((bits ^ bits >> 31) >> 11) + 1) * 0x1p-53;
}

/* Half of the importance goes by count and half by bytes, so that both sums stay accurate and large blocks stay. */
static inline struct priority priority_sampler_next(struct priority_sampler *sampler, const struct sample *sample)
{
    const double unit = 16, max_importance = 0x1p26, max_draw = 0x1p37;
    enum memory_kind kind = sample_kind(sample);
    double size = (double)sample->size, mean_sizes = size * sampler->seen[kind].count / sampler->seen[kind].bytes;
    sampler->seen[kind].count += sample->weight;
    sampler->seen[kind].bytes += sample->weight * size;
    double scaled = unit * sample->weight * (1 + mean_sizes), draw = WEIGHT_STEPS / priority_sampler_uniform(sampler);
    uint64_t importance = (uint64_t)(int64_t)MIN(scaled, max_importance);
    return (struct priority){importance, histogram_bucket(importance * (uint64_t)(int64_t)MIN(draw, max_draw))};
}

/* The inverse of the chance that a mark of this importance reaches `lowest_rank`. */
static inline double priority_weight_factor(struct priority priority, uint32_t lowest_rank)
{
    uint64_t least_draw = (histogram_floor(lowest_rank) + priority.importance - 1) / priority.importance;
    return (double)MAX(least_draw, WEIGHT_STEPS) / WEIGHT_STEPS;
}
