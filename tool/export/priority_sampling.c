#include "tool/export/priority_sampling.h"

/* So that a priority fits in 63 bits. */
#define MAX_DRAW (0x1p63 / MAX_IMPORTANCE)

struct priority_sampler priority_sampler_new(uint64_t seed)
{
    /* The constant keeps these draws apart from the library's, which use the same seed. */
    struct priority_sampler sampler = {.random = seed ^ UINT64_C(0x6a09e667f3bcc908)};
    /* Start as if there had been some small blocks, so that the first few do not decide the mean. */
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        sampler.seen[kind].count = 4096;
        sampler.seen[kind].bytes = 4096 * 64;
    }
    return sampler;
}

/* SplitMix64. The result is in (0, 1]. */
static double next_uniform(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)(int64_t)(((bits ^ bits >> 31) >> 11) + 1) * 0x1p-53;
}

void priority_sampler_refill(struct priority_sampler *sampler)
{
    for (int kind = 0; kind < MEMORY_KINDS; kind++)
        sampler->seen[kind].importance_per_byte =
            UNIT_IMPORTANCE * sampler->seen[kind].count / sampler->seen[kind].bytes;
    uint64_t state = sampler->random;
    for (int i = 0; i < DRAWS_IN_BATCH; i++) {
        double draw = WEIGHT_STEPS / next_uniform(&state);
        sampler->draws[i] = (uint64_t)(int64_t)MIN(draw, MAX_DRAW);
    }
    sampler->random = state;
    sampler->draws_left = DRAWS_IN_BATCH;
}
