/* Everything that people type: rates, sizes, switches, names and output patterns. */
#include "tests/fuzz/fuzz.h"

#include <glib.h>

#include "settings/output_name.h"
#include "settings/patterns.h"
#include "settings/quantity.h"
#include "settings/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    struct problem problem;
    struct rate rate;
    uint64_t number;
    bool is_on;
    char path[PATH_MAX];
    if (parse_rate(text, &rate, &problem))
        g_assert_true(rate.kind == RATE_BY_CALLS ? rate.value >= 0 && rate.value <= 1
                                                 : rate.value >= 1 && rate.value <= 1e15);
    else
        g_assert_true(problem.text[0] && !strchr(problem.text, '\n'));
    parse_size(text, &number, &problem);
    parse_duration(text, &number, &problem);
    parse_count(text, &number, &problem);
    parse_share(text, &rate.value, &problem);
    parse_whole_number(text, &number, &problem);
    parse_switch(text, &is_on, &problem);
    static struct settings settings;
    settings_set_defaults(&settings);
    if (settings_apply(&settings, "SPALL_ALLOC_KEEP_SLOW", "--keep-slow", text, &problem))
        patterns_match(settings.filter.watched, text_of(text));
    if (output_name_expand(text, "app", 1, path, &problem))
        g_assert_true(has_suffix(path, TIMELINE_SUFFIX));
    return 0;
}
