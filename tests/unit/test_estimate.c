/* Seeded tests that the 95% intervals cover the truth, with the real sampler. */
#include "tests/unit/unit.h"

#include "alloc/sampler.h"
#include "tool/report/durations.h"
#include "tool/report/estimate.h"

enum { RUNS = 1000 };

struct scene {
    struct rate rate;
    uint32_t count;
    size_t sizes[3]; /* in rotation */
};

static bool covers(struct interval interval, double truth)
{
    return interval.low <= truth && truth <= interval.high;
}

static struct estimate run_scene(const struct scene *scene, uint64_t *random)
{
    bool is_by_calls = scene->rate.kind == RATE_BY_CALLS;
    struct coarseness coarseness = {true, is_by_calls ? 0 : scene->rate.value, is_by_calls ? 1 / scene->rate.value : 0};
    struct sampler sampler;
    struct tally tally = {0};
    sampler_start(&sampler, scene->rate, random);
    for (uint32_t i = 0; i < scene->count; i++)
        if (sampler_takes(&sampler, scene->sizes[i % 3], random))
            tally_add(&tally, scene->sizes[i % 3], 1 / sampler_probability(&sampler, scene->sizes[i % 3]));
    return tally_estimate(&tally, &coarseness,
                          (struct confidence){Z_95, Z_95, .is_mixed = scene->sizes[0] != scene->sizes[2]});
}

TEST(intervals_cover_the_truth_from_no_samples_to_hundreds)
{
    static const uint32_t counts[] = {3, 30, 90, 300, 900, 3000, 30000};
    static const struct scene kinds[] = {
        {{RATE_BY_CALLS, 0, 0.01}, 0, {48, 48, 48}},       {{RATE_BY_CALLS, 0, 0.5}, 0, {40, 100, 300}},
        {{RATE_BY_BYTES, 0, 8192}, 0, {48, 48, 48}},       {{RATE_BY_BYTES, 0, 8192}, 0, {8192, 8192, 8192}},
        {{RATE_BY_BYTES, 0, 65536}, 0, {16, 900, 200000}},
    };
    uint64_t random = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) * G_N_ELEMENTS(counts); i++) {
        struct scene scene = kinds[i / G_N_ELEMENTS(counts)];
        scene.count = counts[i % G_N_ELEMENTS(counts)];
        if (scene.count > 3000 && scene.sizes[2] > 48)
            continue;
        double bytes = (double)(scene.sizes[0] + scene.sizes[1] + scene.sizes[2]) * scene.count / 3;
        int bytes_covered = 0;
        int count_covered = 0;
        for (int run = 0; run < RUNS; run++) {
            struct estimate estimate = run_scene(&scene, &random);
            bytes_covered += covers(estimate.bytes, bytes);
            count_covered += covers(estimate.count, scene.count);
        }
        /* 93.5% is two standard errors under 95%. With many samples they must not be needlessly wide either. */
        if (MIN(bytes_covered, count_covered) < 0.935 * RUNS || (scene.count == 30000 && bytes_covered > 0.975 * RUNS))
            fail_msg("scene %zu: %d and %d of %d were covered", i, bytes_covered, count_covered, RUNS);
    }
}

/* `count` buffers that each grow from 8 bytes by doubling, or else `count` small blocks among a few large ones. */
static size_t mixed_size(uint32_t index, uint32_t doublings)
{
    return doublings ? (size_t)8 << index % doublings : index % 500 ? 32 : 600000 + 100 * index;
}

TEST(a_site_of_many_sizes_has_its_count_covered)
{
    static const struct {
        uint32_t count, doublings;
    } sites[] = {{18, 18}, {14, 14}, {24, 24}, {5 * 16, 16}, {300 * 10, 10}, {5000, 0}, {500, 0}};
    const struct rate rate = {RATE_BY_BYTES, 0, 512 << 10};
    const struct coarseness coarseness = {true, rate.value, 0};
    uint64_t random = 3;
    for (size_t i = 0; i < G_N_ELEMENTS(sites); i++) {
        int covered = 0;
        for (int run = 0; run < RUNS; run++) {
            struct sampler sampler;
            struct tally tally = {0};
            sampler_start(&sampler, rate, &random);
            for (uint32_t index = 0; index < sites[i].count; index++) {
                size_t size = mixed_size(index, sites[i].doublings);
                if (sampler_takes(&sampler, size, &random))
                    tally_add(&tally, size, 1 / sampler_probability(&sampler, size));
            }
            struct confidence confidence = {Z_95, Z_95, .is_mixed = false};
            covered += covers(tally_estimate(&tally, &coarseness, confidence).count, sites[i].count);
        }
        if (covered < 0.935 * RUNS)
            fail_msg("site %zu: %d of %d were covered", i, covered, RUNS);
    }
}

TEST(a_site_of_one_size_keeps_a_narrow_count)
{
    const struct scene scene = {{RATE_BY_BYTES, 0, 65536}, 100, {65536, 65536, 65536}};
    uint64_t random = 4;
    assert_true(run_scene(&scene, &random).count.high < 150);
}

TEST(equal_programs_seldom_differ)
{
    const struct scene scene = {{RATE_BY_BYTES, 0, 8192}, 3000, {48, 48, 48}};
    uint64_t random = 2;
    int covered = 0;
    for (int run = 0; run < RUNS; run++) {
        struct interval first = run_scene(&scene, &random).bytes;
        covered += covers(interval_difference(first, run_scene(&scene, &random).bytes, 1), 0);
    }
    assert_in_range(covered, 0.935 * RUNS, 0.99 * RUNS);
}

TEST(percentiles_are_exact_for_few_and_close_for_many)
{
    struct durations durations = {0};
    for (uint64_t value = 1000; value > 0; value--)
        durations_add(&durations, value * 1001);
    assert_int_equal(durations_percentile(&durations, 50), 500 * 1001);
    assert_int_equal(durations_percentile(&durations, 99), 990 * 1001);
    for (uint64_t value = 1001; value <= 100000; value++)
        durations_add(&durations, value * 1001);
    assert_in_range(durations_percentile(&durations, 50), 50000 * 1001 * 0.996, 50000 * 1001 * 1.004);
    assert_in_range(durations_percentile(&durations, 99), 99000 * 1001 * 0.996, 99000 * 1001 * 1.004);
    durations_clear(&durations);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_truth_from_no_samples_to_hundreds),
        cmocka_unit_test(a_site_of_many_sizes_has_its_count_covered),
        cmocka_unit_test(a_site_of_one_size_keeps_a_narrow_count),
        cmocka_unit_test(equal_programs_seldom_differ),
        cmocka_unit_test(percentiles_are_exact_for_few_and_close_for_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
