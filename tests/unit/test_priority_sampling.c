#include <math.h>

#include "tests/unit/unit.h"
#include "tool/export/priority_sampling.h"

enum { MARKS = 12, SEEDS = 100000, ROOM = 9 };

static uint64_t cost_of(size_t mark)
{
    return 1 + mark % 4;
}

static uint64_t lowest_threshold_that_fits(const struct priority priorities[MARKS])
{
    uint64_t highest_too_low = 0;
    for (size_t i = 0; i < MARKS; i++) {
        uint64_t cost = 0;
        for (size_t j = 0; j < MARKS; j++)
            cost += priorities[j].value >= priorities[i].value ? cost_of(j) : 0;
        if (cost > ROOM)
            highest_too_low = MAX(highest_too_low, priorities[i].value);
    }
    return highest_too_low + 1;
}

/* With room for only three or four marks, a wrong threshold or weight would be off by tens of percent. */
TEST(each_weight_is_unbiased)
{
    struct sample samples[MARKS];
    double sums[MARKS] = {0}, squares[MARKS] = {0};
    for (size_t i = 0; i < MARKS; i++)
        samples[i] = (struct sample){.size = i == 7 ? 1000000 : 30 * i, .weight = i % 3 ? 1 : 2.5};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct priority_sampler sampler = priority_sampler_new(seed);
        struct priority priorities[MARKS];
        for (size_t i = 0; i < MARKS; i++)
            priorities[i] = priority_sampler_next(&sampler, &samples[i]);
        uint64_t lowest = lowest_threshold_that_fits(priorities);
        for (size_t i = 0; i < MARKS; i++) {
            double factor = priorities[i].value >= lowest ? priority_weight_factor(priorities[i], lowest) : 0;
            sums[i] += factor;
            squares[i] += factor * factor;
        }
    }
    for (size_t i = 0; i < MARKS; i++) {
        double mean = sums[i] / SEEDS, error = sqrt((squares[i] / SEEDS - mean * mean) / SEEDS);
        assert_true(fabs(mean - 1) <= 4 * error && error < (i == 7 ? 0.001 : 0.03));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_weight_is_unbiased)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
