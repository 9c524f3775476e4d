#include "tests/unit/unit.h"

#include "tool/capture/clock_map.h"
#include "tool/capture/formatting.h"
#include "tool/replay/pair_map.h"
#include "tool/report/histogram.h"

TEST(the_clock_follows_a_change_of_slope)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct clock_pair));
    const struct clock_pair unsorted[] = {
        {4000000100, 3000000000}, {0, 5}, {100, 1000000000}, {2000000100, 1500000000}, {2000000200, 7}};
    g_autoptr(GArray) map = clock_map_new(g_array_append_vals(pairs, unsorted, G_N_ELEMENTS(unsorted)));
    struct clock_segment recent = {0};
    assert_int_equal(clock_map_ns(map, &recent, 1000000100), 1250000000);
    assert_int_equal(clock_map_ns(map, &recent, 3000000100), 2250000000);
    assert_int_equal(clock_map_ns(map, &recent, 6000000100), 4500000000);
    assert_int_equal(clock_map_ns(map, &recent, 60), 999999990);
}

TEST(the_pair_map_agrees_with_an_array)
{
    static uintptr_t model[3000];
    struct pair_map map = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uintptr_t step = 1; step < 200000; step++) {
        uint32_t key = random_below(random, G_N_ELEMENTS(model));
        bool puts = g_rand_boolean(random);
        void *old = puts ? pair_map_put(&map, key / 7, key % 7, (void *)step) : pair_map_take(&map, key / 7, key % 7);
        assert_int_equal((uintptr_t)old, model[key]);
        model[key] = puts ? step : 0;
    }
    pair_map_clear(&map, NULL);
}

TEST(histogram_buckets_tile_the_numbers)
{
    for (uint32_t bucket = 1; bucket < HISTOGRAM_BUCKETS; bucket++) {
        assert_int_equal(histogram_bucket(histogram_floor(bucket)), bucket);
        assert_int_equal(histogram_bucket(histogram_floor(bucket) - 1), bucket - 1);
    }
    assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

TEST(figures_read_well)
{
    assert_string_equal(format_bytes(1023).text, "1023 B");
    assert_string_equal(format_bytes(1536).text, "1.50 KiB");
    assert_string_equal(format_bytes(-1048575).text, "-1.00 MiB");
    assert_string_equal(format_duration(999600).text, "1.00 ms");
    assert_string_equal(format_count(-1234567.4).text, "-1,234,567");
    assert_string_equal(intern_printable((struct text){"é\0\x1b\xc2\x9b\xe2\x82", 8}),
                        "é\\x00\\x1b\\xc2\\x9b\\xe2\\x82");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clock_follows_a_change_of_slope),
        cmocka_unit_test(the_pair_map_agrees_with_an_array),
        cmocka_unit_test(histogram_buckets_tile_the_numbers),
        cmocka_unit_test(figures_read_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
