/* Buckets for durations: one per value up to 255, and from there 128 per doubling, so none is wider than 0.8%.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_STEP_BITS = 7, HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS };

static inline uint32_t histogram_bucket(uint64_t value)
{
    int shift = 63 - __builtin_clzll(value | 1 << HISTOGRAM_STEP_BITS) - HISTOGRAM_STEP_BITS;
    return (uint32_t)((uint64_t)shift << HISTOGRAM_STEP_BITS) + (uint32_t)(value >> shift);
}

/* The least value in a bucket. */
static inline uint64_t histogram_floor(uint32_t bucket)
{
    uint32_t shift = bucket >> HISTOGRAM_STEP_BITS ? (bucket >> HISTOGRAM_STEP_BITS) - 1 : 0;
    return (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;
}
