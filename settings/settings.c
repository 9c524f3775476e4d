#include "settings/settings.h"

#include <string.h>

#include "os/process.h"
#include "settings/quantity.h"

enum { MIN_SPALL_SIZE = 1024 };

static bool parse_size_from(const char *text, uint64_t minimum, uint64_t *bytes, struct problem *problem)
{
    return parse_size(text, bytes, problem) &&
           (*bytes >= minimum || problem_set(problem, "the least is %uKiB", (unsigned)(minimum >> 10)));
}

static bool set_rate(struct settings *settings, const char *text, struct problem *problem)
{
    return parse_rate(text, &settings->rate, problem);
}

static bool set_output(struct settings *settings, const char *text, struct problem *problem)
{
    struct text pattern = trim(text);
    if (pattern.length == 0 || pattern.length >= sizeof settings->output)
        return problem_set(problem, "the name is %s", pattern.length ? "too long" : "empty");
    memcpy(settings->output, pattern.data, pattern.length);
    settings->output[pattern.length] = '\0';
    return true;
}

static bool set_max_size(struct settings *settings, const char *text, struct problem *problem)
{
    return parse_size_from(text, MIN_CAPTURE_SIZE, &settings->max_size, problem);
}

static bool set_max_spall_size(struct settings *settings, const char *text, struct problem *problem)
{
    return parse_size_from(text, MIN_SPALL_SIZE, &settings->max_spall_size, problem);
}

static bool set_seed(struct settings *settings, const char *text, struct problem *problem)
{
    settings->has_seed = parse_whole_number(text, &settings->seed, problem);
    return settings->has_seed;
}

static bool set_export(struct settings *settings, const char *text, struct problem *problem)
{
    return parse_switch(text, &settings->exports, problem);
}

static bool set_follow(struct settings *settings, const char *text, struct problem *problem)
{
    return parse_switch(text, &settings->follows_children, problem);
}

static bool set_map(struct settings *settings, const char *text, struct problem *problem)
{
    return parse_switch(text, &settings->maps_slots, problem);
}

static bool set_counter(struct settings *settings, const char *text, struct problem *problem)
{
    return parse_switch(text, &settings->uses_counter, problem);
}

/* Ignoring such a setting would give a recording that is not what was asked for. */
static bool refuse_unless_off(struct settings *settings, const char *text, struct problem *problem)
{
    (void)settings;
    bool is_on = true;
    return (parse_switch(text, &is_on, problem) && !is_on) ||
           problem_set(problem, "this version does not have that feature");
}

static const struct {
    const char *variable;
    bool (*set)(struct settings *, const char *, struct problem *);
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
    {"SPALL_ALLOC_MUTE", refuse_unless_off},
    {"SPALL_ALLOC_RING", refuse_unless_off},
    {"SPALL_ALLOC_KEEP_SLOW", refuse_unless_off},
};

void settings_set_defaults(struct settings *settings)
{
    memset(settings, 0, offsetof(struct settings, output) + 1);
    settings->rate = (struct rate){.kind = RATE_AUTO, .value = AUTO_RATE_BYTES};
    settings->max_size = UINT64_C(1) << 30;
    settings->max_spall_size = UINT64_C(256) << 20;
    settings->exports = settings->follows_children = settings->maps_slots = settings->uses_counter = true;
}

bool settings_apply(struct settings *settings, const char *variable, const char *shown_as, const char *value,
                    struct problem *problem)
{
    struct problem cause = {"there is no such setting"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(known[i].variable, variable) == 0 && known[i].set(settings, value, &cause))
            return true;
    struct text shown = trim(value);
    return problem_set(problem, "bad %s '%.*s': %.400s", shown_as, shown.length < 80 ? (int)shown.length : 80,
                       shown.data, cause.text);
}

bool settings_from_environment(struct settings *settings, struct problem *problem)
{
    settings_set_defaults(settings);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const char *value = settings_variable(known[i].variable);
        if (value && !settings_apply(settings, known[i].variable, known[i].variable, value, problem))
            return false;
    }
    return true;
}

const char *settings_variable(const char *name)
{
    const char *value = os_is_privileged() ? NULL : os_variable(name);
    return value && trim(value).length ? value : NULL;
}
