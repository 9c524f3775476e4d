/* Decides which allocations are sampled. docs/sampling.md derives the model.
 *
 * Each allocation costs some units: size + 1 when sampling by bytes, and 1 when sampling by calls. Sample points
 * fall on that line of units at exponential distances with mean T, and an allocation is sampled if it covers one.
 * That happens with probability 1 - exp(-units / T), whatever came before.
 *
 * One thread per sampler; no allocation; signal-safe. The program's floating-point state is kept. */
#pragma once

#include "format/layout.h"

struct sampler {
    uint64_t countdown; /* the units that can pass before the next sample */
    uint64_t size_mask; /* all ones by bytes, and 0 by calls */
    double mean;        /* T; 0 to take everything, and negative to take nothing */
    double probability; /* when sampling by calls */
};

void sampler_start(struct sampler *sampler, struct rate rate, uint64_t *random);

static inline bool sampler_is_off(const struct sampler *sampler)
{
    return sampler->mean < 0;
}

static inline bool sampler_passes_units(struct sampler *sampler, uint64_t units_less_one)
{
    uint64_t countdown = sampler->countdown;
    if (__builtin_expect(units_less_one >= countdown, 0))
        return false;
    sampler->countdown = countdown + ~units_less_one;
    return true;
}

/* Lets an allocation pass if it is not to be sampled. Otherwise changes nothing. */
static inline bool sampler_passes(struct sampler *sampler, size_t size)
{
    return sampler_passes_units(sampler, size & sampler->size_mask);
}

/* Whether to sample this allocation. */
bool sampler_takes(struct sampler *sampler, size_t size, uint64_t *random);

/* The probability that it does, which is the inverse of the sample's weight. */
double sampler_probability(const struct sampler *sampler, size_t size);

/* The probability that at least one of two independent samplers does. */
double sampler_joint_probability(const struct sampler *a, const struct sampler *b, size_t size);
