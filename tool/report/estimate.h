/* Sums of samples, and confidence intervals for the true totals. docs/sampling.md explains the intervals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tool/capture/capture.h"

#define Z_95 1.959964

struct sum {
    double estimate, variance;
    double certain;      /* the unweighted sum, which is a lower bound */
    double largest_step; /* the largest term from a sample with a weight above 1 */
};

struct tally {
    uint64_t samples;
    struct sum bytes, count;
};

/* The lowest sampling rates that were used. They bound what one more sample could have added to an estimate. */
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

/* Branch-free, for a condition that is hard to predict. */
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
        *tally = (struct tally){0}; /* also clears the rounding errors */
}

void tally_merge(struct tally *sum, const struct tally *part);

void coarseness_include(struct coarseness *coarseness, const struct capture *capture);

struct confidence {
    double z_low, z_high;
    bool is_mixed;          /* the sizes vary, so there may be small blocks even if none was sampled */
    bool is_one_size_class; /* no block is much smaller than those that were sampled */
};

struct estimate tally_estimate(const struct tally *tally, const struct coarseness *coarseness,
                               struct confidence confidence);

/* The z-score at which `count` intervals all hold together with 95% confidence (the Bonferroni correction). */
double z_for_many(double count);

/* The interval of a - factor * b, for independent a and b. */
struct interval interval_difference(struct interval a, struct interval b, double factor);
