/* Thins a timeline's marks by priority sampling. A mark's priority is its importance divided by a uniform random
 * number, and the marks that reach a threshold stay. Each then has its weight divided by its chance of staying.
 *
 * Sums of the new weights are unbiased, even though the threshold is the lowest at which the marks fit: whether a mark
 * reaches it depends only on where the other marks would put it. */
#pragma once

#include "tool/replay/replay.h"

enum {
    /* Weights are raised by a whole number of hundredths, which keeps their texts short. */
    WEIGHT_STEPS = 100,
    /* The importance that a mark of weight 1 has for its count. One of the mean size has as much again for its bytes.
     */
    UNIT_IMPORTANCE = 16,
    MAX_IMPORTANCE = 1 << 26,
    DRAWS_IN_BATCH = 64,
};

/* Each pass over the same marks starts from a copy of one sampler, and so draws the same priorities. */
struct priority_sampler {
    uint64_t random;
    struct {
        double count, bytes, importance_per_byte;
    } seen[MEMORY_KINDS];
    uint32_t draws_left;
    uint64_t draws[DRAWS_IN_BATCH]; /* WEIGHT_STEPS over a uniform number, rounded down */
};

struct priority {
    uint64_t importance, value;
};

struct priority_sampler priority_sampler_new(uint64_t seed);
/* Does the divisions for the next batch of marks, which is much faster than waiting for each. */
void priority_sampler_refill(struct priority_sampler *sampler);

/* Half of the importance goes by count and half by bytes, so that both sums stay accurate and large blocks stay. */
static inline struct priority priority_sampler_next(struct priority_sampler *sampler, const struct sample *sample)
{
    if (G_UNLIKELY(sampler->draws_left == 0))
        priority_sampler_refill(sampler);
    enum memory_kind kind = sample_kind(sample);
    double bytes = sample->weight * (double)sample->size;
    sampler->seen[kind].count += sample->weight;
    sampler->seen[kind].bytes += bytes;
    double scaled = sample->weight * UNIT_IMPORTANCE + bytes * sampler->seen[kind].importance_per_byte;
    uint64_t importance = (uint64_t)(int64_t)MIN(scaled, MAX_IMPORTANCE);
    return (struct priority){importance, importance * sampler->draws[--sampler->draws_left]};
}

/* The inverse of the chance that a mark of this importance reaches `threshold`. */
static inline double priority_weight_factor(struct priority priority, uint64_t threshold)
{
    uint64_t least_draw = (threshold + priority.importance - 1) / priority.importance;
    return (double)MAX(least_draw, WEIGHT_STEPS) / WEIGHT_STEPS;
}
