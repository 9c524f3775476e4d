#include "tool/capture/formatting.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tool/symbols/intern.h"

static struct formatted scaled(double value, double step, const char *const *units, size_t unit_count)
{
    struct formatted result;
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < unit_count; unit++)
        value /= step;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

struct formatted format_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (fabs(bytes) >= 1023.5)
        return scaled(bytes, 1024, units, G_N_ELEMENTS(units));
    return scaled(bytes, 1, units, 1);
}

struct formatted format_duration(double nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(nanoseconds, 1000, units, G_N_ELEMENTS(units));
}

struct formatted format_count(double count)
{
    char digits[32];
    struct formatted result;
    snprintf(digits, sizeof digits, fabs(count) < 1e18 ? "%.0f" : "%.3g", count);
    size_t length = strlen(digits);
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && digits[i - 1] != '-' && (length - i) % 3 == 0 && fabs(count) < 1e18)
            result.text[used++] = ',';
        result.text[used++] = digits[i];
    }
    result.text[used] = '\0';
    return result;
}

char *describe_control(const struct manifest *manifest)
{
    return g_strdup_printf("%s rate %s", manifest->control.is_paused ? "paused; start will go on at" : "recording at",
                           format_rate(manifest_current_rate(manifest)).text);
}

double to_three_digits(double value)
{
    double unit = pow(10, ceil(log10(MAX(fabs(value), 1000))) - 3);
    return round(value / unit) * unit;
}

struct formatted format_rate(struct rate rate)
{
    struct formatted result;
    if (rate.kind == RATE_BY_CALLS)
        snprintf(result.text, sizeof result.text, "%g", rate.value);
    else
        snprintf(result.text, sizeof result.text, rate.kind == RATE_AUTO ? "auto (%.30s)" : "%.30s",
                 format_bytes(rate.value).text);
    return result;
}

void append_printable(GString *out, struct text raw)
{
    for (const char *at = raw.data, *end = at + raw.length; at < end;) {
        gunichar letter = *at >= ' ' ? (gunichar)*at : *at ? g_utf8_get_char_validated(at, end - at) : 0;
        bool is_direction_mark = (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
        if (letter > 0x10ffff || g_unichar_iscntrl(letter) || is_direction_mark) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*at++);
            continue;
        }
        const char *next = g_utf8_next_char(at);
        g_string_append_len(out, at, next - at);
        at = next;
    }
}

const char *intern_printable(struct text raw)
{
    g_autoptr(GString) printable = g_string_sized_new(raw.length);
    append_printable(printable, raw);
    return intern(printable->str);
}

const char *short_path(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
