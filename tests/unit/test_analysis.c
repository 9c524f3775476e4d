#include "tests/unit/unit.h"

#include "format/histogram.h"
#include "settings/patterns.h"
#include "tool/capture/clock_map.h"
#include "tool/capture/formatting.h"
#include "tool/replay/pair_map.h"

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

TEST(a_question_mark_matches_one_character)
{
    assert_true(pattern_matches("gr??e", "größe"));
    assert_false(pattern_matches("gr????e", "größe"));
    assert_true(pattern_matches("???", "a€😀"));
    assert_false(pattern_matches("*??", "€"));
    assert_true(patterns_match("main,gr??e", text_of("größe(int)")));
}

TEST(a_question_mark_matches_one_byte_of_invalid_utf8)
{
    assert_true(pattern_matches("gr??e", "gr\xf6\xdf\x65"));  /* Latin-1 */
    assert_true(pattern_matches("???", "\xe2\x82z"));         /* a missing byte */
    assert_true(pattern_matches("???", "\xe0\x80\x80"));      /* overlong */
    assert_true(pattern_matches("???", "\xed\xa0\x80"));      /* a surrogate */
    assert_true(pattern_matches("????", "\xf4\x90\x80\x80")); /* above U+10FFFF */
    assert_true(patterns_match("??", (struct text){"€", 2}));
}

TEST(a_single_pattern_keeps_its_commas_and_spaces)
{
    assert_true(pattern_matches("a, b", "a, b"));
    assert_false(pattern_matches("a, b", "a"));
    assert_false(patterns_match(",main", text_of("(anonymous namespace)::step()")));
}

static void make_random_text(GRand *random, GString *text, const char *const *pieces, uint32_t piece_count)
{
    g_string_truncate(text, 0);
    for (uint32_t left = random_below(random, 7); left > 0; left--)
        g_string_append(text, pieces[random_below(random, piece_count)]);
}

TEST(patterns_agree_with_a_regular_expression)
{
    static const char *const pieces[] = {"a", "ö", "€", "(", "*", "?"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) pattern = g_string_new("");
    g_autoptr(GString) name = g_string_new("");
    for (int i = 0; i < 1000; i++) {
        make_random_text(random, pattern, pieces, G_N_ELEMENTS(pieces));
        g_autoptr(GString) source = g_string_new("^");
        for (const char *at = pattern->str; *at; at++) {
            const char literal[] = {*at, '\0'};
            g_string_append(source, *at == '*' ? ".*" : *at == '?' ? "." : *at == '(' ? "\\(" : literal);
        }
        g_autoptr(GRegex) regex = g_regex_new(g_string_append(source, "(\\(.*)?$")->str, 0, 0, NULL);
        for (int j = 0; j < 50; j++) {
            make_random_text(random, name, pieces, 4);
            assert_int_equal(pattern_matches(pattern->str, name->str), g_regex_match(regex, name->str, 0, NULL));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clock_follows_a_change_of_slope),
        cmocka_unit_test(the_pair_map_agrees_with_an_array),
        cmocka_unit_test(histogram_buckets_tile_the_numbers),
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(a_question_mark_matches_one_character),
        cmocka_unit_test(a_question_mark_matches_one_byte_of_invalid_utf8),
        cmocka_unit_test(a_single_pattern_keeps_its_commas_and_spaces),
        cmocka_unit_test(patterns_agree_with_a_regular_expression),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
