#include "settings/settings.h"

#include <string.h>

#include "os/process.h"
#include "settings/quantity.h"
#include "settings/values.h"

void settings_set_defaults(struct settings *settings)
{
    /* Only the first byte of `output` is cleared, which is enough to make it empty. */
    memset(settings, 0, offsetof(struct settings, output) + 1);
    struct error unused;
    settings_table_apply_defaults(settings, &unused);
}

bool settings_apply(struct settings *settings, const char *variable, const char *shown_as, const char *value,
                    struct error *error)
{
    struct error cause = {"there is no such setting"};
    for (const struct setting *setting = settings_table; setting->variable; setting++)
        if (strcmp(setting->variable, variable) == 0 && setting->set(settings, value, &cause))
            return true;
    struct text shown = trim(value);
    return error_set(error, "bad %s '%.*s': %.400s", shown_as, shown.length < 80 ? (int)shown.length : 80, shown.data,
                     cause.text);
}

static bool fit_max_size_to_ring(struct settings *settings, struct error *error)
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
    for (const struct setting *setting = settings_table; setting->variable; setting++) {
        const char *value = settings_variable(setting->variable);
        if (value && (OS_HAS_COMMAND || setting->need != NEEDS_LINUX) &&
            !settings_apply(settings, setting->variable, setting->variable, value, error))
            return false;
    }
    return fit_max_size_to_ring(settings, error);
}

void settings_explain_limits(void (*say)(const char *format, ...))
{
    for (const struct setting *setting = settings_table; !OS_HAS_COMMAND && setting->variable; setting++) {
        const char *value = setting->need == NEEDS_NOTHING ? NULL : settings_variable(setting->variable);
        if (!value || value_is_off(value))
            continue;
        if (setting->need == NEEDS_LINUX)
            say("%s is not available on " OS_NAME ", and is ignored", setting->variable);
        else
            say("on " OS_NAME ", %s matches scopes and manual spans, but no function", setting->variable);
    }
}

const char *settings_variable(const char *name)
{
    const char *value = os_is_privileged() ? NULL : os_variable(name);
    return value && trim(value).length ? value : NULL;
}
