/* A set of durations, for its percentiles. They are exact for a small set, and within 0.4% for a large one. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "format/histogram.h"

enum { MAX_EXACT_DURATIONS = HISTOGRAM_BUCKETS };

/* A zeroed struct is an empty set. */
struct durations {
    uint64_t count, max;
    bool is_rounded;
    uint64_t *values; /* the durations themselves or, past MAX_EXACT_DURATIONS of them, a count per bucket */
};

void durations_add_slow(struct durations *durations, uint64_t value);

static inline void durations_add(struct durations *durations, uint64_t value)
{
    durations->max = MAX(durations->max, value);
    if (G_UNLIKELY(durations->count <= MAX_EXACT_DURATIONS)) {
        durations_add_slow(durations, value);
        return;
    }
    durations->values[histogram_bucket(value)]++;
    durations->count++;
}

/* Adds `count` durations of about `value`. */
void durations_add_rounded(struct durations *durations, uint64_t value, uint64_t count);

static inline bool durations_are_listed(const struct durations *durations)
{
    return durations->count <= MAX_EXACT_DURATIONS;
}

static inline bool durations_are_exact(const struct durations *durations)
{
    return durations_are_listed(durations) && !durations->is_rounded;
}

/* The least duration that `percent` of the set do not exceed. */
uint64_t durations_percentile(struct durations *durations, unsigned percent);
void durations_clear(struct durations *durations);
