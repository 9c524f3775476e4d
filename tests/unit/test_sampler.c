#include "tests/unit/unit.h"

#include <math.h>

#include "alloc/logarithm.h"
#include "alloc/sampler.h"

enum { TRIALS = 400000 };
#define MAX_SIGMAS 4

static void assert_close(double actual, double expected)
{
    if (fabs(actual - expected) > 4e-15 * fabs(expected))
        fail_msg("%.17g is not %.17g", actual, expected);
}

static void assert_binomial(double hits, double trials, double probability)
{
    if (fabs(hits - trials * probability) > MAX_SIGMAS * sqrt(trials * probability * (1 - probability)) + 1e-6)
        fail_msg("%g hits in %g trials, at probability %g", hits, trials, probability);
}

TEST(logarithms_match_libm)
{
    for (int step = 0; step < 3000; step++) {
        double x = exp(step / -80.0);
        assert_close(natural_log(x), log(x));
        assert_close(log_of_complement(x * 0.999), log1p(-x * 0.999));
        assert_close(complement_of_exp(50 * x), -expm1(-50 * x));
    }
}

/* A rotation of sizes would show any memory of the last allocation, or of the last sample. */
static void check_rate(struct rate rate)
{
    static const size_t sizes[] = {0, 1, 100, 4096, 4095, 30000};
    double hits[G_N_ELEMENTS(sizes)] = {0};
    uint64_t random = 1;
    struct sampler sampler;
    sampler_start(&sampler, rate, &random);
    for (int trial = 0; trial < TRIALS; trial++)
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
            hits[i] += sampler_takes(&sampler, sizes[i], &random);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        double expected = rate.kind == RATE_BY_CALLS ? rate.value : -expm1(-((double)sizes[i] + 1) / rate.value);
        assert_close(sampler_probability(&sampler, sizes[i]), expected);
        assert_binomial(hits[i], TRIALS, expected);
    }
}

TEST(sampling_by_calls_is_unbiased)
{
    static const double probabilities[] = {0, 0.001, 0.01, 0.5, 0.99, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(probabilities); i++)
        check_rate((struct rate){.kind = RATE_BY_CALLS, .value = probabilities[i]});
}

TEST(sampling_by_bytes_is_unbiased)
{
    static const double means[] = {1, 4096, 524288};
    for (size_t i = 0; i < G_N_ELEMENTS(means); i++)
        check_rate((struct rate){.kind = RATE_BY_BYTES, .value = means[i]});
}

TEST(the_first_allocation_is_like_any_other)
{
    double hits = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        uint64_t random = seed;
        struct sampler sampler;
        sampler_start(&sampler, (struct rate){.kind = RATE_BY_CALLS, .value = 0.1}, &random);
        hits += sampler_takes(&sampler, 8, &random);
    }
    assert_binomial(hits, TRIALS, 0.1);
}

TEST(two_samplers_have_their_joint_probability)
{
    uint64_t random = 2;
    struct sampler a, b;
    double hits = 0;
    sampler_start(&a, (struct rate){.kind = RATE_BY_CALLS, .value = 0.3}, &random);
    sampler_start(&b, (struct rate){.kind = RATE_BY_BYTES, .value = 200}, &random);
    for (int trial = 0; trial < TRIALS; trial++) {
        bool by_a = sampler_takes(&a, 100, &random);
        hits += sampler_takes(&b, 100, &random) || by_a;
    }
    assert_binomial(hits, TRIALS, sampler_joint_probability(&a, &b, 100));
}

TEST(the_largest_size_does_not_wrap)
{
    uint64_t random = 3;
    struct sampler sampler;
    sampler_start(&sampler, (struct rate){.kind = RATE_BY_BYTES, .value = 1e6}, &random);
    assert_true(sampler_takes(&sampler, SIZE_MAX, &random));
    assert_true(sampler_probability(&sampler, SIZE_MAX) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logarithms_match_libm),
        cmocka_unit_test(sampling_by_calls_is_unbiased),
        cmocka_unit_test(sampling_by_bytes_is_unbiased),
        cmocka_unit_test(the_first_allocation_is_like_any_other),
        cmocka_unit_test(two_samplers_have_their_joint_probability),
        cmocka_unit_test(the_largest_size_does_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
