/* Fuzzes the parsers of user input: rates, sizes, switches, names and output patterns. */
#include "tests/fuzz/fuzz.h"

#include <glib.h>

#include "format/file_names.h"
#include "settings/output_name.h"
#include "settings/patterns.h"
#include "settings/quantity.h"
#include "settings/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    struct error error;
    struct rate rate;
    uint64_t number;
    bool is_on;
    char path[PATH_MAX];
    if (parse_rate(text, &rate, &error))
        g_assert_true(rate.kind == RATE_BY_CALLS ? rate.value >= 0 && rate.value <= 1
                                                 : rate.value >= 1 && rate.value <= 1e15);
    else
        g_assert_true(error.text[0] && !strchr(error.text, '\n'));
    parse_size(text, &number, &error);
    parse_duration(text, &number, &error);
    parse_count(text, &number, &error);
    parse_share(text, &rate.value, &error);
    parse_whole_number(text, &number, &error);
    parse_switch(text, &is_on, &error);
    static struct settings settings;
    settings_set_defaults(&settings);
    if (settings_apply(&settings, KEEP_SLOW_VARIABLE, "--keep-slow", text, &error))
        patterns_match(settings.filter.watched, text_of(text));
    if (output_name_expand(text, "app", 1, path, &error))
        g_assert_true(has_timeline_suffix(path, strlen(path)));
    return 0;
}
