#include "tool/cli/figures.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tool/cli/leak_figures.h"
#include "tool/report/type_shares.h"
#include "tool/symbols/short_names.h"

enum { MAX_SHOWN_NAME = 100, MAX_SHOWN_TYPES = 2, MAX_SHOWN_SHARES = 4, MAX_NAMED_CALLERS = 2 };

/* Without --depth, a stack that is longer than these two together loses its middle. */
enum { SHOWN_INNER_FRAMES = 20, SHOWN_OUTER_FRAMES = 6 };

static bool is_exact(struct interval interval)
{
    return interval.low == interval.high;
}

struct formatted format_estimate(struct interval interval, number_formatter *format)
{
    struct formatted result;
    bool is_count = format == format_count || format == format_count_change;
    double shown = is_count && !is_exact(interval) ? to_three_digits(interval.value) : interval.value;
    snprintf(result.text, sizeof result.text, "%s%.40s", is_exact(interval) ? "" : "~", format(shown).text);
    return result;
}

struct formatted format_interval(struct interval interval, number_formatter *format)
{
    struct formatted result = {""};
    if (!is_exact(interval))
        snprintf(result.text, sizeof result.text, "%.20s to %.20s",
                 isinf(interval.low) ? "?" : format(interval.low).text,
                 isinf(interval.high) ? "?" : format(interval.high).text);
    return result;
}

static struct formatted with_sign(double value, number_formatter *format)
{
    struct formatted result;
    snprintf(result.text, sizeof result.text, "%s%.40s", value > 0 ? "+" : "", format(value).text);
    return result;
}

struct formatted format_byte_change(double bytes)
{
    return with_sign(bytes, format_bytes);
}

struct formatted format_count_change(double count)
{
    return with_sign(count, format_count);
}

const char *style(enum style style)
{
    static const char *const codes[] = {"\033[0m", "\033[1m", "\033[2m", "\033[31m", "\033[32m", "\033[33m"};
    const char *no_color = g_getenv("NO_COLOR");
    bool has_colour = isatty(STDOUT_FILENO) && !(no_color && no_color[0]) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return has_colour ? codes[style] : "";
}

static struct short_names *expected_names;

void expect_name(const char *name)
{
    if (!expected_names)
        expected_names = short_names_new();
    short_names_add(expected_names, name);
}

void expect_group(const struct group *group)
{
    struct frame_cursor cursor = group->site;
    for (uint32_t i = 0; i < group->frame_count; i++)
        expect_name(frame_cursor_next(&cursor)->function);
    if (!group->frame_count)
        expect_name(group->name);
    for (guint i = 0; group->observed_types && i < group->observed_types->len; i++) {
        const struct observed_type *observed = group->observed_types->pdata[i];
        expect_name(observed->type ? observed->type : UNKNOWN_TYPE);
    }
}

void print_name(const char *name)
{
    g_autofree char *shown = short_names_fit(expected_names, name, MAX_SHOWN_NAME);
    fputs(shown, stdout);
}

static void print_place(const char *name, const char *file, uint32_t line)
{
    print_name(name);
    if (line)
        printf("  %s%s:%u%s", style(STYLE_DIM), short_path(file), line, style(STYLE_PLAIN));
}

static void print_named_callers(const GPtrArray *callers)
{
    for (guint i = 0; i < MIN(callers->len, MAX_NAMED_CALLERS); i++) {
        fputs(i ? ", " : " < ", stdout);
        print_name(callers->pdata[i]);
    }
    if (callers->len > MAX_NAMED_CALLERS)
        printf(" and %u more", callers->len - MAX_NAMED_CALLERS);
}

/* A share that is not the whole, or nothing, is never rounded to look so. */
static void print_share(const struct tally *part, const struct tally *whole)
{
    double percent = 100 * part->bytes.estimate / whole->bytes.estimate;
    const char *mark = whole->bytes.estimate != whole->bytes.certain ? "~" : "";
    printf("%s%.0f%% ", percent < 1 ? "<" : percent > 99 ? ">" : mark, CLAMP(percent, 1, 99));
}

static void print_types(const struct group *group, const struct row *row, enum grouping grouping)
{
    g_autoptr(GArray) shares = type_shares(group, row);
    if (grouping != BY_TYPE)
        type_shares_rank(shares);
    bool has_shares = row && grouping != BY_TYPE && shares->len > 1 && row->tally.bytes.estimate > 0;
    guint shown = MIN(shares->len, has_shares ? MAX_SHOWN_SHARES : MAX_SHOWN_TYPES);
    for (guint i = 0; i < shown; i++) {
        const struct type_share *share = &g_array_index(shares, struct type_share, i);
        if (!share->type && shares->len == 1)
            return;
        fputs(i ? ", " : "  ", stdout);
        if (has_shares)
            print_share(&share->tally, &row->tally);
        if (grouping != BY_TYPE)
            print_name(share->type ? share->type : UNKNOWN_TYPE);
        /* With more than two types, the evidence would hide them. */
        if (share->evidence && shown <= MAX_SHOWN_TYPES)
            printf("%s%s(%s)%s", grouping == BY_TYPE ? "" : " ", style(STYLE_DIM), share->evidence, style(STYLE_PLAIN));
    }
    if (shares->len > shown)
        printf(" and %u more", shares->len - shown);
}

/* `cursor` is past the group's first frame. */
static void print_callers(const struct group *group, struct frame_cursor cursor)
{
    bool is_whole = group->has_chosen_depth || group->frame_count <= SHOWN_INNER_FRAMES + SHOWN_OUTER_FRAMES + 1;
    for (uint32_t i = 1; i < group->frame_count; i++) {
        const struct source_frame *frame = frame_cursor_next(&cursor);
        if (is_whole || i < SHOWN_INNER_FRAMES || i >= group->frame_count - SHOWN_OUTER_FRAMES) {
            printf("%14s< ", "");
            print_place(frame->function, frame->file, frame->line);
            putchar('\n');
        } else if (i == SHOWN_INNER_FRAMES) {
            printf("%14s< ... %u more (--depth 0 shows all)\n", "",
                   group->frame_count - SHOWN_INNER_FRAMES - SHOWN_OUTER_FRAMES);
        }
    }
}

static void print_description(const struct group *group, const struct row *row, enum grouping grouping)
{
    if (grouping == BY_SIZE) {
        printf("%s B\n", format_count((double)group->size).text);
        return;
    }
    struct frame_cursor cursor = group->site;
    const struct source_frame *frame = group->frame_count ? frame_cursor_next(&cursor) : NULL;
    if (grouping == BY_SITE_AND_TYPE && strcmp(group->type, UNKNOWN_TYPE) != 0) {
        print_name(group->type);
        fputs(" in ", stdout);
    }
    print_place(frame ? frame->function : group->name, group->file, group->line);
    if (group->callers)
        print_named_callers(group->callers);
    print_types(group, row, grouping);
    if (row)
        print_row_chains(row, grouping);
    else
        putchar('\n');
    print_callers(group, cursor);
}

void print_group(const struct group *group, enum grouping grouping)
{
    print_description(group, NULL, grouping);
}

void print_row_group(const struct row *row, enum grouping grouping)
{
    print_description(row->group, row, grouping);
}

void print_row_heading(const char *what, bool is_sampled)
{
    printf("%s%11s %5s", style(STYLE_BOLD), "bytes", "share");
    if (is_sampled)
        printf("  %-21s", "95% interval");
    printf(" %11s  %s%s\n", "blocks", what, style(STYLE_PLAIN));
}

void print_row_figures(struct estimate estimate, double total_bytes, bool is_sampled)
{
    printf("%11s %4.0f%%", format_estimate(estimate.bytes, format_bytes).text,
           total_bytes > 0 ? 100 * estimate.bytes.value / total_bytes : 0);
    if (is_sampled)
        printf("  %s%-21s%s", style(STYLE_DIM), format_interval(estimate.bytes, format_bytes).text, style(STYLE_PLAIN));
    printf(" %11s  ", format_estimate(estimate.count, format_count).text);
}

void print_rows(const struct heap_profile *profile, const struct heap *heap, enum metric metric, enum sort_order order,
                uint64_t top)
{
    g_autoptr(GPtrArray) rows = heap_rows(heap, metric, order);
    double rest = 0;
    for (guint i = 0; i < MIN(rows->len, top); i++)
        expect_group(((const struct row *)rows->pdata[i])->group);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        if (i >= top) {
            rest += row->tally.bytes.estimate;
            continue;
        }
        print_row_figures(heap_profile_estimate(profile, &row->tally, metric, false, Z_95),
                          heap->totals[metric].bytes.estimate, profile->coarseness.is_sampled);
        print_row_group(row, profile->grouping);
    }
    if (rows->len > top)
        printf("and %s%s in %s more (--top 0 shows all)\n", profile->coarseness.is_sampled ? "~" : "",
               format_bytes(rest).text, format_count((double)(rows->len - top)).text);
}

void json_set_interval(json_object *object, const char *key, struct interval interval)
{
    g_autofree char *interval_key = g_strconcat(key, "_ci", NULL);
    json_set_estimate(object, key, interval.value);
    json_object *bounds = json_set_array(object, interval_key);
    json_object_array_add(bounds, isinf(interval.low) ? NULL : json_estimate(interval.low));
    json_object_array_add(bounds, isinf(interval.high) ? NULL : json_estimate(interval.high));
}

void json_set_figures(json_object *object, struct estimate estimate, uint64_t samples)
{
    json_set_interval(object, "bytes", estimate.bytes);
    json_set_interval(object, "count", estimate.count);
    json_set_count(object, "samples", samples);
}

static void json_set_place(json_object *object, const char *name, const char *file, uint32_t line)
{
    json_set_text(object, "name", name);
    json_set_text(object, "file", short_path(file));
    json_set_count(object, "line", line);
    json_set_text(object, "path", file);
}

/* "type" and "evidence" are known only if the whole row has one type. "types" lists every pair seen in the row. */
static void json_set_types(json_object *object, const struct group *group, const struct row *row)
{
    g_autoptr(GArray) shares = type_shares(group, row);
    g_autoptr(GString) evidence = g_string_new("");
    const char *type = shares->len ? g_array_index(shares, struct type_share, 0).type : NULL;
    json_object *array = json_set_array(object, "types");
    for (guint i = 0; i < shares->len; i++) {
        const struct type_share *share = &g_array_index(shares, struct type_share, i);
        json_object *each = json_append_object(array);
        json_set_text(each, "type", share->type ? share->type : UNKNOWN_TYPE);
        json_set_text(each, "evidence", share->evidence);
        if (row) {
            json_set_estimate(each, "bytes", share->tally.bytes.estimate);
            json_set_estimate(each, "count", share->tally.count.estimate);
            json_set_count(each, "samples", share->tally.samples);
        }
        type = share->type == type ? type : NULL;
        if (type)
            g_string_append_printf(evidence, "%s%s", evidence->len ? "; " : "", share->evidence);
    }
    json_set_text(object, "type", type ? type : UNKNOWN_TYPE);
    json_set_text(object, "evidence", type ? evidence->str : NULL);
}

static void json_describe(json_object *object, const struct group *group, const struct row *row, enum grouping grouping)
{
    json_set_place(object, group->name, group->file, group->line);
    if (group->callers)
        json_set_texts(object, "callers", group->callers);
    if (grouping == BY_SIZE)
        json_set_count(object, "size", group->size);
    if (group->observed_types)
        json_set_types(object, group, row);
    if (group->type)
        json_set_text(object, "type", group->type);
    json_object *stack = grouping == BY_STACK || grouping == BY_FUNCTION_STACK ? json_set_array(object, "stack") : NULL;
    struct frame_cursor cursor = group->site;
    for (uint32_t i = 0; stack && i < group->frame_count; i++) {
        const struct source_frame *frame = frame_cursor_next(&cursor);
        json_set_place(json_append_object(stack), frame->function, frame->file, frame->line);
    }
}

void json_set_group(json_object *object, const struct group *group, enum grouping grouping)
{
    json_describe(object, group, NULL, grouping);
}

void json_set_row_group(json_object *object, const struct row *row, enum grouping grouping)
{
    json_describe(object, row->group, row, grouping);
    json_set_row_chains(object, row, grouping);
}
