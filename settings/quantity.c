#include "settings/quantity.h"

#include <string.h>

#define RATE_EXAMPLES "use a probability (0.01, 1%, 1/100), a size (512KiB) or auto"
#define MAX_MEASURE 1e18
#define MIN_PROBABILITY 1e-15
#define MAX_RATE_BYTES 1e15

/* Keeps every number, and every power of ten that scales one, finite. */
enum { MAX_DIGITS = 100 };

struct unit {
    const char *names; /* each followed by a space */
    double factor;
};

static const struct unit size_units[] = {
    {"b byte bytes ", 1},     {"k kb kib ki ", 0x1p10}, {"m mb mib mi ", 0x1p20},
    {"g gb gib gi ", 0x1p30}, {"t tb tib ti ", 0x1p40},
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static void skip(struct text *text, size_t count)
{
    text->data += count;
    text->length -= count;
}

static bool take(struct text *text, const char *prefix)
{
    size_t length = strlen(prefix);
    bool matches = text->length >= length && memcmp(text->data, prefix, length) == 0;
    if (matches)
        skip(text, length);
    return matches;
}

static void skip_spaces(struct text *text)
{
    /* Word processors put no-break spaces before units. */
    while (take(text, " ") || take(text, "\t") || take(text, "\xc2\xa0") || take(text, "\xe2\x80\xaf")) {
    }
}

struct text trim(const char *text)
{
    struct text trimmed = {text, strlen(text)};
    skip_spaces(&trimmed);
    while (trimmed.length && strchr(" \t\r\n", trimmed.data[trimmed.length - 1]))
        trimmed.length--;
    return trimmed;
}

/* `words` are in lower case, each followed by a space. */
static bool is_one_of(struct text text, const char *words)
{
    for (const char *word = words; *word; word = strchr(word, ' ') + 1) {
        size_t same = 0;
        for (; same < text.length && word[same] != ' '; same++) {
            char letter = text.data[same];
            if ((letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) != word[same])
                break;
        }
        if (same == text.length && word[same] == ' ')
            return true;
    }
    return false;
}

static int take_digits(struct text *text, double *value)
{
    int count = 0;
    for (; text->length && is_digit(*text->data) && count < MAX_DIGITS; skip(text, 1), count++)
        *value = *value * 10 + (*text->data - '0');
    return count;
}

static int take_exponent(struct text *text)
{
    struct text rest = *text;
    double exponent = 0;
    if (!take(&rest, "e") && !take(&rest, "E"))
        return 0;
    bool is_negative = !take(&rest, "+") && take(&rest, "-");
    if (take_digits(&rest, &exponent) == 0)
        return 0;
    *text = rest;
    int size = exponent < MAX_DIGITS ? (int)exponent : MAX_DIGITS;
    return is_negative ? -size : size;
}

/* Consumes a number and the spaces after it. `advice` is the error message if the text does not start with a number. */
static bool take_number(struct text *text, double *number, const char *advice, struct error *error)
{
    if (!take(text, "+") && take(text, "-"))
        return error_set(error, "it cannot be negative");
    double digits = 0;
    int whole_count = take_digits(text, &digits);
    bool could_be_grouped = digits != 0 && whole_count <= 3;
    bool has_comma = take(text, ",");
    int fraction_count = has_comma || take(text, ".") ? take_digits(text, &digits) : 0;
    if (whole_count + fraction_count == 0)
        return error_set(error, "%s", advice);
    if (has_comma && could_be_grouped && fraction_count == 3)
        return error_set(error, "the comma could mark thousands or a fraction; leave it out, or use a point");
    int exponent = take_exponent(text) - fraction_count;
    double scale = 1;
    for (int i = exponent < 0 ? -exponent : exponent; i > 0; i--)
        scale *= 10;
    *number = exponent < 0 ? digits / scale : digits * scale;
    skip_spaces(text);
    return true;
}

static double unit_factor(struct text text, const struct unit *units, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_one_of(text, units[i].names))
            return units[i].factor;
    return 0;
}

static bool set_probability(struct rate *rate, double probability, struct error *error)
{
    if (probability > 1)
        return error_set(error, "a probability cannot be above 1 (100%%)");
    if (probability > 0 && probability < MIN_PROBABILITY)
        return error_set(error, "the smallest probability is 1e-15; use 0 for no samples");
    *rate = (struct rate){.kind = RATE_BY_CALLS, .value = probability};
    return true;
}

static bool parse_fraction(double numerator, struct text rest, struct rate *rate, struct error *error)
{
    double denominator = 0;
    skip_spaces(&rest);
    if (!take_number(&rest, &denominator, RATE_EXAMPLES, error))
        return false;
    if (rest.length)
        return error_set(error, "%s", RATE_EXAMPLES);
    if (denominator == 0)
        return error_set(error, "it divides by zero");
    return set_probability(rate, numerator / denominator, error);
}

bool parse_rate(const char *text, struct rate *rate, struct error *error)
{
    const struct text whole = trim(text);
    struct text rest = whole;
    double number = 0;
    if (is_one_of(rest, "auto ")) {
        *rate = (struct rate){.kind = RATE_AUTO, .value = AUTO_RATE_BYTES};
        return true;
    }
    if (!take_number(&rest, &number, RATE_EXAMPLES, error))
        return false;
    if (rest.length == 0 && number > 1) {
        int length = whole.length < 40 ? (int)whole.length : 40;
        return error_set(error,
                         "a bare number above 1 is ambiguous: write 1/%.*s for one allocation in %.*s, "
                         "or %.*sB for one sample per %.*s bytes",
                         length, whole.data, length, whole.data, length, whole.data, length, whole.data);
    }
    if (rest.length == 0 || is_one_of(rest, "% "))
        return set_probability(rate, rest.length ? number / 100 : number, error);
    if (take(&rest, "/"))
        return parse_fraction(number, rest, rate, error);
    double factor = unit_factor(rest, size_units, COUNT_OF(size_units));
    if (factor == 0)
        return error_set(error, "%s", RATE_EXAMPLES);
    if (number * factor < 1 || number * factor > MAX_RATE_BYTES)
        return error_set(error,
                         "a rate in bytes must be between 1B and 900TiB; use 1 for every allocation, 0 for none");
    *rate = (struct rate){.kind = RATE_BY_BYTES, .value = number * factor};
    return true;
}

struct measure {
    const struct unit *units;
    size_t unit_count;
    double bare_factor;
    const char *advice;
};

static bool parse_measure(const char *text, const struct measure *measure, uint64_t *result, struct error *error)
{
    struct text rest = trim(text);
    double number = 0;
    if (!take_number(&rest, &number, measure->advice, error))
        return false;
    double factor = rest.length ? unit_factor(rest, measure->units, measure->unit_count) : measure->bare_factor;
    if (number * factor > MAX_MEASURE)
        return error_set(error, "it is too large");
    if (factor == 0 || (factor == 1 && number != (double)(uint64_t)number))
        return error_set(error, "%s", measure->advice);
    *result = (uint64_t)(number * factor + 0.5);
    return true;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const struct measure size = {size_units, COUNT_OF(size_units), 1, "use a size such as 4096, 512KiB or 2GB"};
    return parse_measure(text, &size, bytes, error);
}

bool parse_duration(const char *text, uint64_t *nanoseconds, struct error *error)
{
    static const struct unit units[] = {
        {"ns nsec ", 1},
        {"us usec \xc2\xb5s \xce\xbcs ", 1e3},
        {"ms msec ", 1e6},
        {"s sec secs second seconds ", 1e9},
        {"m min mins minute minutes ", 60e9},
        {"h hr hour hours ", 3600e9},
    };
    static const struct measure time = {units, COUNT_OF(units), 1e9, "use a time such as 250us, 16.6ms, 2s or 5min"};
    return parse_measure(text, &time, nanoseconds, error);
}

bool parse_count(const char *text, uint64_t *count, struct error *error)
{
    static const struct unit units[] = {{"k ", 1e3}, {"m ", 1e6}, {"g ", 1e9}};
    static const struct measure number = {units, COUNT_OF(units), 1, "use a whole number such as 2500, 10k or 1e6"};
    return parse_measure(text, &number, count, error);
}

bool parse_share(const char *text, double *share, struct error *error)
{
    const char *advice = "use a percentage such as 5%, or a fraction under 1";
    struct text rest = trim(text);
    if (!take_number(&rest, share, advice, error))
        return false;
    if (rest.length ? !is_one_of(rest, "% ") : *share >= 1)
        return error_set(error, "%s", advice);
    *share /= rest.length ? 100 : 1;
    return true;
}

bool parse_whole_number(const char *text, uint64_t *number, struct error *error)
{
    struct text rest = trim(text);
    bool is_valid = rest.length > 0;
    for (*number = 0; is_valid && rest.length; skip(&rest, 1))
        is_valid = is_digit(*rest.data) && !__builtin_mul_overflow(*number, 10, number) &&
                   !__builtin_add_overflow(*number, *rest.data - '0', number);
    return is_valid || error_set(error, "use a whole number from 0 to 2^64-1");
}

bool parse_switch(const char *text, bool *is_on, struct error *error)
{
    *is_on = is_one_of(trim(text), "1 on yes true ");
    return *is_on || is_one_of(trim(text), "0 off no false ") || error_set(error, "use 1 or 0");
}
