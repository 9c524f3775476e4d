/* Sums of samples, and what they say about the truth. docs/sampling.md explains the intervals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tool/capture/capture.h"

#define Z_95 1.959964

struct sum {
    double estimate, variance;
    double certain;      /* of the samples themselves */
    double largest_step; /* the most that one uncertain sample has added */
};

struct tally {
    uint64_t samples;
    struct sum bytes, count;
};

/* How coarse the sampling was: what one more sample, which happened not to be drawn, could have added. */
struct coarseness {
    bool is_sampled;
    double mean_bytes;  /* of the coarsest sampler by bytes, or 0 */
    double call_weight; /* of the coarsest sampler by calls, or 0; infinite at rate 0 */
};

struct interval {
    double value, low, high; /* `high` is infinite if nothing bounds it */
};

struct estimate {
    struct interval bytes, count;
};

static inline void sum_add(struct sum *sum, double amount, double weight, double sign)
{
    double step = amount * weight;
    sum->estimate += sign * step;
    sum->certain += sign * amount;
    if (weight > 1) {
        sum->variance += sign * step * (step - amount);
        sum->largest_step = MAX(sum->largest_step, step);
    }
}

/* For a condition that is a coin toss, and that a branch would guess wrong. */
static inline void tally_add_if(struct tally *tally, uint64_t size, double weight, bool condition)
{
    tally->samples += condition;
    sum_add(&tally->bytes, (double)(size * condition), weight, 1);
    sum_add(&tally->count, condition, weight, 1);
}

static inline void tally_add(struct tally *tally, uint64_t size, double weight)
{
    tally_add_if(tally, size, weight, true);
}

static inline void tally_remove(struct tally *tally, uint64_t size, double weight)
{
    sum_add(&tally->bytes, (double)size, weight, -1);
    sum_add(&tally->count, 1, weight, -1);
    if (--tally->samples == 0)
        *tally = (struct tally){0}; /* and with it the rounding errors */
}

void tally_merge(struct tally *sum, const struct tally *part);

void coarseness_include(struct coarseness *coarseness, const struct capture *capture);

struct confidence {
    double z_low, z_high;
    bool is_mixed; /* the blocks are of all kinds, so small ones may be there even if none was sampled */
};

struct estimate tally_estimate(const struct tally *tally, const struct coarseness *coarseness,
                               struct confidence confidence);

/* The z at which the largest of `count` estimates is as safe as a single one is at Z_95. */
double z_for_many(double count);

/* Of a - factor * b, for independent a and b. */
struct interval interval_difference(struct interval a, struct interval b, double factor);
