#include "settings/values.h"

#include <string.h>

#include "settings/patterns.h"
#include "settings/quantity.h"

enum { MIN_SPALL_SIZE = 1024 };

bool value_is_off(const char *text)
{
    struct error unused;
    bool is_on = true;
    return parse_switch(text, &is_on, &unused) && !is_on;
}

static bool parse_size_at_least(const char *text, uint64_t minimum, uint64_t *bytes, struct error *error)
{
    return parse_size(text, bytes, error) &&
           (*bytes >= minimum || error_set(error, "the minimum is %uKiB", (unsigned)(minimum >> 10)));
}

bool parse_output_pattern(const char *text, char (*pattern)[OS_PATH_SIZE], struct error *error)
{
    struct text trimmed = trim(text);
    if (trimmed.length == 0 || trimmed.length >= sizeof *pattern)
        return error_set(error, "the name is %s", trimmed.length ? "too long" : "empty");
    memcpy(*pattern, trimmed.data, trimmed.length);
    (*pattern)[trimmed.length] = '\0';
    return true;
}

bool parse_capture_size(const char *text, uint64_t *bytes, struct error *error)
{
    return parse_size_at_least(text, MIN_CAPTURE_SIZE, bytes, error);
}

bool parse_spall_size(const char *text, uint64_t *bytes, struct error *error)
{
    return parse_size_at_least(text, MIN_SPALL_SIZE, bytes, error);
}

bool parse_ring_size(const char *text, uint64_t *bytes, struct error *error)
{
    *bytes = 0;
    return value_is_off(text) || parse_size_at_least(text, MIN_RING_SIZE, bytes, error);
}

bool parse_max_depth(const char *text, uint32_t *max_depth, struct error *error)
{
    uint64_t depth = 0;
    if (!parse_count(text, &depth, error))
        return false;
    *max_depth = depth < MAX_CALL_DEPTH ? (uint32_t)depth : 0;
    return true;
}

bool parse_mute(const char *text, struct call_filter *filter, struct error *error)
{
    bool is_on = false;
    bool is_valid = parse_switch(text, &is_on, error);
    filter->mutes = is_on;
    return is_valid;
}

bool parse_pattern_list(const char *text, char (*list)[PATTERNS_SIZE], struct error *error)
{
    return patterns_parse(text_of(text), *list, error);
}

bool parse_skip(const char *text, struct call_filter *filter, struct error *error)
{
    return patterns_parse(text_of(text), filter->skipped, error);
}

static bool parse_watched(struct text patterns, struct call_filter *filter, struct error *error)
{
    if (filter->watched[0])
        return error_set(error, "--only and --keep-slow cannot be used together");
    return patterns_parse(patterns, filter->watched, error);
}

bool parse_only(const char *text, struct call_filter *filter, struct error *error)
{
    return parse_watched(text_of(text), filter, error);
}

/* Detects the mistake of giving each name its own time, as in "a:5ms,b:2ms". A scope's name may contain a colon, so
 * an earlier colon counts only if a time with a unit follows it. */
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

bool parse_keep_slow(const char *text, struct call_filter *filter, struct error *error)
{
    if (value_is_off(text))
        return true;
    const char *colon = strrchr(text, ':');
    if (!colon || (colon > text && colon[-1] == ':') || trim(colon + 1).length == 0)
        return error_set(error, "use FUNCTION:TIME, such as frame:5ms");
    if (has_earlier_time(text, colon))
        return error_set(error, "there is one time for all the names, as in frame,load:5ms");
    return parse_duration(colon + 1, &filter->slow_ns, error) &&
           parse_watched((struct text){text, (size_t)(colon - text)}, filter, error);
}
