#include "tests/unit/unit.h"

#include <string.h>

#include "settings/output_name.h"
#include "settings/quantity.h"
#include "settings/settings.h"

TEST(rates_are_read_in_every_spelling)
{
    static const struct {
        const char *text;
        enum rate_kind kind;
        double value;
    } cases[] = {
        {"0.01", RATE_BY_CALLS, 0.01},
        {"1e-2", RATE_BY_CALLS, 0.01},
        {"1E-02", RATE_BY_CALLS, 0.01},
        {"1%", RATE_BY_CALLS, 0.01},
        {"1 %", RATE_BY_CALLS, 0.01},
        {"1/100", RATE_BY_CALLS, 0.01},
        {"1 / 100", RATE_BY_CALLS, 0.01},
        {"0,01", RATE_BY_CALLS, 0.01},
        {".01", RATE_BY_CALLS, 0.01},
        {" 0.01\r", RATE_BY_CALLS, 0.01},
        {"0,001", RATE_BY_CALLS, 0.001},
        {"0,5%", RATE_BY_CALLS, 0.005},
        {"1", RATE_BY_CALLS, 1},
        {"1.0", RATE_BY_CALLS, 1},
        {"100%", RATE_BY_CALLS, 1},
        {"0", RATE_BY_CALLS, 0},
        {"512KiB", RATE_BY_BYTES, 524288},
        {"512k", RATE_BY_BYTES, 524288},
        {"2 MB", RATE_BY_BYTES, 2097152},
        {"4096B", RATE_BY_BYTES, 4096},
        {"1gIb", RATE_BY_BYTES, 1073741824},
        {"1,5M", RATE_BY_BYTES, 1572864},
        {"2\xc2\xa0kB", RATE_BY_BYTES, 2048},
        {"Auto ", RATE_AUTO, 524288},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct rate rate;
        struct error error;
        if (!parse_rate(cases[i].text, &rate, &error) || rate.kind != cases[i].kind || rate.value != cases[i].value)
            fail_msg("'%s' was misread", cases[i].text);
    }
}

TEST(bad_rates_get_a_helpful_error)
{
    static const char *const cases[][2] = {
        {"100", "1/100"},  {"4096", "4096B"},     {"-0.1", "negative"},  {"150%", "above 1"},     {"3/2", "above 1"},
        {"1/0", "zero"},   {"0B", "between"},     {"1,024KiB", "comma"}, {"1/1,000", "comma"},    {"nan", "512KiB"},
        {"inf", "512KiB"}, {"0x10", "512KiB"},    {"", "512KiB"},        {"5 parsecs", "512KiB"}, {"1/2/3", "512KiB"},
        {"1e", "512KiB"},  {"1e-99", "smallest"}, {"1e999k", "between"}, {"0.01.2", "512KiB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct rate rate;
        struct error error;
        if (parse_rate(cases[i][0], &rate, &error) || !strstr(error.text, cases[i][1]))
            fail_msg("'%s' did not get advice about '%s'", cases[i][0], cases[i][1]);
    }
}

TEST(sizes_and_numbers)
{
    uint64_t value;
    struct error error;
    assert_true(parse_size("1.5 GiB", &value, &error) && value == 1610612736);
    assert_true(parse_size("65536", &value, &error) && value == 65536);
    assert_false(parse_size("1.5", &value, &error));
    assert_false(parse_size("1e30", &value, &error));
    assert_true(parse_duration("16,6 ms", &value, &error) && value == 16600000);
    assert_true(parse_duration("250\xc2\xb5s", &value, &error) && value == 250000);
    assert_true(parse_duration("1.5", &value, &error) && value == 1500000000);
    assert_true(parse_duration("2MIN", &value, &error) && value == 120000000000);
    assert_true(parse_count("1.5k", &value, &error) && value == 1500);
    assert_true(parse_whole_number("18446744073709551615\r", &value, &error) && value == UINT64_MAX);
    assert_false(parse_whole_number("18446744073709551616", &value, &error));
}

TEST(output_names_end_in_spall)
{
    static const char *const cases[][2] = {{"", "app-42.spall"},
                                           {"x", "x.spall"},
                                           {"x.capture", "x.spall"},
                                           {"d/%n.%p.spall", "d/app.42.spall"},
                                           {"100%%", "100%.spall"}};
    char path[OS_PATH_SIZE];
    struct error error;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(output_name_expand(cases[i][0], "app", 42, path, &error));
        assert_string_equal(path, cases[i][1]);
    }
    assert_false(output_name_expand("x%", "app", 42, path, &error));
    assert_false(output_name_expand("%q{HOME", "app", 42, path, &error));
}

TEST(the_defaults_in_the_table_are_valid)
{
    static struct settings settings;
    struct error error;
    assert_true(settings_table_apply_defaults(&settings, &error));
    assert_true(settings.rate.kind == RATE_AUTO && settings.rate.value == AUTO_RATE_BYTES);
    assert_true(settings.max_size == 1 << 30 && !settings.has_max_size && settings.max_spall_size == 256 << 20);
    assert_true(settings.exports && settings.follows_children && !settings.starts_paused);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_are_read_in_every_spelling),
        cmocka_unit_test(bad_rates_get_a_helpful_error),
        cmocka_unit_test(sizes_and_numbers),
        cmocka_unit_test(output_names_end_in_spall),
        cmocka_unit_test(the_defaults_in_the_table_are_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
