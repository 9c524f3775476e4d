#include "alloc/sampler.h"

#include "alloc/logarithm.h"
#include "os/cpu.h"

/* SplitMix64's constants: any state is a good one, so seeds need no care. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Each calculation is a separate function, so that the compiler cannot move it past cpu_float_state_enter or _leave. */
static OS_NOINLINE void draw_distance(struct sampler *sampler, uint64_t *random)
{
    double uniform = ((double)(next_random(random) >> 12) + 0.5) * 0x1p-52;
    double distance = -sampler->mean * natural_log(uniform);
    sampler->countdown = distance < 0x1p63 ? (uint64_t)distance : UINT64_MAX;
}

static OS_NOINLINE void find_mean(struct sampler *sampler)
{
    sampler->mean = -1 / log_of_complement(sampler->probability);
}

static OS_NOINLINE void find_probability(const struct sampler *sampler, size_t size, double *probability)
{
    *probability = complement_of_exp(((double)size + 1) / sampler->mean);
}

static OS_NOINLINE void find_union(double *a, double b)
{
    *a = *a == 1 || b == 1 ? 1 : *a + b * (1 - *a);
}

static void draw(struct sampler *sampler, uint64_t *random)
{
    if (sampler->mean <= 0) {
        sampler->countdown = sampler_is_off(sampler) ? UINT64_MAX : 0;
        return;
    }
    uint32_t float_state = cpu_float_state_enter();
    draw_distance(sampler, random);
    cpu_float_state_leave(float_state);
}

void sampler_start(struct sampler *sampler, struct rate rate, uint64_t *random)
{
    if (rate.kind != RATE_BY_CALLS) {
        *sampler = (struct sampler){.size_mask = UINT64_MAX, .mean = rate.value};
    } else if (rate.value <= 0 || rate.value >= 1) {
        *sampler = (struct sampler){.mean = rate.value <= 0 ? -1 : 0, .probability = rate.value};
    } else {
        *sampler = (struct sampler){.probability = rate.value};
        uint32_t float_state = cpu_float_state_enter();
        find_mean(sampler);
        cpu_float_state_leave(float_state);
    }
    draw(sampler, random);
}

bool sampler_takes(struct sampler *sampler, size_t size, uint64_t *random)
{
    if (sampler_passes(sampler, size))
        return false;
    draw(sampler, random);
    return !sampler_is_off(sampler);
}

double sampler_probability(const struct sampler *sampler, size_t size)
{
    double probability = sampler->probability;
    if (sampler->size_mask) {
        uint32_t float_state = cpu_float_state_enter();
        find_probability(sampler, size, &probability);
        cpu_float_state_leave(float_state);
    }
    return probability;
}

double sampler_joint_probability(const struct sampler *a, const struct sampler *b, size_t size)
{
    if (sampler_is_off(a) || sampler_is_off(b))
        return sampler_probability(sampler_is_off(a) ? b : a, size);
    double probability = sampler_probability(a, size);
    double other = sampler_probability(b, size);
    uint32_t float_state = cpu_float_state_enter();
    find_union(&probability, other);
    cpu_float_state_leave(float_state);
    return probability;
}
