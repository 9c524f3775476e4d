#include "settings/settings.h"

#include <string.h>

#include "os/process.h"
#include "settings/patterns.h"
#include "settings/quantity.h"

enum { MIN_SPALL_SIZE = 1024 };

static bool parse_size_from(const char *text, uint64_t minimum, uint64_t *bytes, struct error *error)
{
    return parse_size(text, bytes, error) &&
           (*bytes >= minimum || error_set(error, "the least is %uKiB", (unsigned)(minimum >> 10)));
}

static bool set_rate(struct settings *settings, const char *text, struct error *error)
{
    return parse_rate(text, &settings->rate, error);
}

static bool set_output(struct settings *settings, const char *text, struct error *error)
{
    struct text pattern = trim(text);
    if (pattern.length == 0 || pattern.length >= sizeof settings->output)
        return error_set(error, "the name is %s", pattern.length ? "too long" : "empty");
    memcpy(settings->output, pattern.data, pattern.length);
    settings->output[pattern.length] = '\0';
    return true;
}

static bool set_max_size(struct settings *settings, const char *text, struct error *error)
{
    settings->has_max_size = true;
    return parse_size_from(text, MIN_CAPTURE_SIZE, &settings->max_size, error);
}

static bool set_max_spall_size(struct settings *settings, const char *text, struct error *error)
{
    return parse_size_from(text, MIN_SPALL_SIZE, &settings->max_spall_size, error);
}

static bool set_seed(struct settings *settings, const char *text, struct error *error)
{
    settings->has_seed = parse_whole_number(text, &settings->seed, error);
    return settings->has_seed;
}

static bool set_export(struct settings *settings, const char *text, struct error *error)
{
    return parse_switch(text, &settings->exports, error);
}

static bool set_follow(struct settings *settings, const char *text, struct error *error)
{
    return parse_switch(text, &settings->follows_children, error);
}

static bool set_map(struct settings *settings, const char *text, struct error *error)
{
    return parse_switch(text, &settings->maps_buffers, error);
}

static bool set_counter(struct settings *settings, const char *text, struct error *error)
{
    return parse_switch(text, &settings->uses_counter, error);
}

static bool set_gauges(struct settings *settings, const char *text, struct error *error)
{
    return parse_switch(text, &settings->reads_gauges, error);
}

static bool set_paused(struct settings *settings, const char *text, struct error *error)
{
    return parse_switch(text, &settings->starts_paused, error);
}

static bool is_off(const char *text)
{
    struct error unused;
    bool is_on = true;
    return parse_switch(text, &is_on, &unused) && !is_on;
}

static bool set_ring(struct settings *settings, const char *text, struct error *error)
{
    settings->ring_size = 0;
    return is_off(text) || parse_size_from(text, MIN_RING_SIZE, &settings->ring_size, error);
}

static bool set_mute(struct settings *settings, const char *text, struct error *error)
{
    bool is_on = false;
    bool is_good = parse_switch(text, &is_on, error);
    settings->filter.mutes = is_on;
    return is_good;
}

static bool set_min_duration(struct settings *settings, const char *text, struct error *error)
{
    return parse_duration(text, &settings->filter.min_duration_ns, error);
}

static bool set_max_depth(struct settings *settings, const char *text, struct error *error)
{
    uint64_t depth = 0;
    if (!parse_count(text, &depth, error))
        return false;
    settings->filter.max_depth = depth < MAX_CALL_DEPTH ? (uint32_t)depth : 0;
    return true;
}

static bool set_skip(struct settings *settings, const char *text, struct error *error)
{
    return patterns_parse(text_of(text), settings->filter.skipped, error);
}

static bool set_watched(struct settings *settings, struct text patterns, struct error *error)
{
    if (settings->filter.watched[0])
        return error_set(error, "--only and --keep-slow cannot be used together");
    return patterns_parse(patterns, settings->filter.watched, error);
}

static bool set_only(struct settings *settings, const char *text, struct error *error)
{
    return set_watched(settings, text_of(text), error);
}

/* As in "a:5ms,b". A scope's name may hold a colon, but hardly a time with its unit after that. */
static bool has_earlier_time(const char *text, const char *last_colon)
{
    for (const char *colon = strchr(text, ':'); colon < last_colon; colon = strchr(colon + 1, ':')) {
        char value[32] = "";
        size_t length = strcspn(colon + 1, ",");
        if (length < sizeof value && colon + 1 + length < last_colon)
            memcpy(value, colon + 1, length);
        uint64_t unused;
        struct error ignored;
        if (strspn(value, "0123456789. ") < strlen(value) && parse_duration(value, &unused, &ignored))
            return true;
    }
    return false;
}

static bool set_keep_slow(struct settings *settings, const char *text, struct error *error)
{
    if (is_off(text))
        return true;
    const char *colon = strrchr(text, ':');
    if (!colon || (colon > text && colon[-1] == ':') || trim(colon + 1).length == 0)
        return error_set(error, "use FUNCTION:TIME, such as frame:5ms");
    if (has_earlier_time(text, colon))
        return error_set(error, "there is one time for all the names, as in frame,load:5ms");
    return parse_duration(colon + 1, &settings->filter.slow_ns, error) &&
           set_watched(settings, (struct text){text, (size_t)(colon - text)}, error);
}

static const struct {
    const char *variable;
    bool (*set)(struct settings *, const char *, struct error *);
} known[] = {
    {RATE_VARIABLE, set_rate},
    {OUTPUT_VARIABLE, set_output},
    {"SPALL_ALLOC_MAX_SIZE", set_max_size},
    {"SPALL_ALLOC_MAX_SPALL_SIZE", set_max_spall_size},
    {"SPALL_ALLOC_SEED", set_seed},
    {"SPALL_ALLOC_EXPORT", set_export},
    {"SPALL_ALLOC_FOLLOW", set_follow},
    {"SPALL_ALLOC_MAP", set_map},
    {"SPALL_ALLOC_COUNTER", set_counter},
    {"SPALL_ALLOC_GAUGES", set_gauges},
    {"SPALL_ALLOC_PAUSED", set_paused},
    {"SPALL_ALLOC_RING", set_ring},
    {"SPALL_ALLOC_MUTE", set_mute},
    {"SPALL_ALLOC_MIN_DURATION", set_min_duration},
    {"SPALL_ALLOC_MAX_DEPTH", set_max_depth},
    {"SPALL_ALLOC_SKIP", set_skip},
    {"SPALL_ALLOC_ONLY", set_only},
    {"SPALL_ALLOC_KEEP_SLOW", set_keep_slow},
};

void settings_set_defaults(struct settings *settings)
{
    memset(settings, 0, offsetof(struct settings, output) + 1);
    settings->rate = (struct rate){.kind = RATE_AUTO, .value = AUTO_RATE_BYTES};
    settings->max_size = UINT64_C(1) << 30;
    settings->max_spall_size = DEFAULT_MAX_SPALL_SIZE;
    settings->exports = settings->follows_children = settings->maps_buffers = settings->uses_counter = true;
    settings->reads_gauges = true;
}

bool settings_apply(struct settings *settings, const char *variable, const char *shown_as, const char *value,
                    struct error *error)
{
    struct error cause = {"there is no such setting"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(known[i].variable, variable) == 0 && known[i].set(settings, value, &cause))
            return true;
    struct text shown = trim(value);
    return error_set(error, "bad %s '%.*s': %.400s", shown_as, shown.length < 80 ? (int)shown.length : 80, shown.data,
                     cause.text);
}

static bool make_room_for_ring(struct settings *settings, struct error *error)
{
    if (!settings->has_max_size && settings->ring_size < UINT64_MAX / 16)
        settings->max_size += 8 * settings->ring_size;
    return settings->ring_size <= settings->max_size / 2 ||
           error_set(error,
                     "a ring (SPALL_ALLOC_RING) needs twice its size, which SPALL_ALLOC_MAX_SIZE does not allow");
}

bool settings_from_environment(struct settings *settings, struct error *error)
{
    settings_set_defaults(settings);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const char *value = settings_variable(known[i].variable);
        if (value && !settings_apply(settings, known[i].variable, known[i].variable, value, error))
            return false;
    }
    return make_room_for_ring(settings, error);
}

const char *settings_variable(const char *name)
{
    const char *value = os_is_privileged() ? NULL : os_variable(name);
    return value && trim(value).length ? value : NULL;
}
