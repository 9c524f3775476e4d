/* Formats numbers and names for display. The format_ functions return a small buffer by value, so its .text can be
 * passed straight to printf. */
#pragma once

#include <glib.h>

#include "format/layout.h"
#include "format/record.h"

struct formatted {
    char text[48];
};

struct formatted format_bytes(double bytes);
struct formatted format_duration(double nanoseconds);
/* Rounded, with commas. */
struct formatted format_count(double count);
struct formatted format_rate(struct rate rate);

/* Describes the state that `ctl` has requested. Returns a new string. */
char *describe_control(const struct manifest *manifest);

/* Rounds to three significant digits, since an estimate is no more precise than that. */
double to_three_digits(double value);

static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

/* Appends valid UTF-8 with no control characters: any other byte becomes \xNN. Every name that comes from the
 * profiled program passes through here once, and is safe to show from then on. */
void append_printable(GString *out, struct text raw);
const char *intern_printable(struct text raw);

/* The same for a fixed-size field that may have no terminator. */
static inline const char *intern_field(const char *field, size_t capacity)
{
    return intern_printable((struct text){field, strnlen(field, capacity)});
}

/* The part after the last slash. */
const char *short_path(const char *path);
