#include "tool/cli/nearest_names.h"

#include <string.h>

#include "tool/symbols/name_syntax.h"
#include "tool/symbols/short_names.h"

enum { MAX_COMPARED = 64, MAX_SHOWN_NAME = 80 };

/* Counts the letters to add, remove or replace, and the neighbours to swap. Case is ignored. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_COMPARED), b_length = strnlen(b, MAX_COMPARED);
    unsigned char costs[MAX_COMPARED + 1][MAX_COMPARED + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int cost = (int)(i + j);
            if (i > 0 && j > 0)
                cost = MIN(costs[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1])),
                           MIN(costs[i - 1][j], costs[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost = MIN(cost, costs[i - 2][j - 2] + 1);
            costs[i][j] = (unsigned char)cost;
        }
    }
    return costs[a_length][b_length];
}

/* A rename often only adds or drops a word, so a name that contains the other counts as one edit away. */
static size_t distance_between(const char *typed, const char *name)
{
    g_autofree char *typed_last = name_last_part(typed);
    g_autofree char *last = name_last_part(name);
    bool is_part = MIN(strlen(last), strlen(typed_last)) > 3 && (strstr(last, typed_last) || strstr(typed_last, last));
    size_t distance = edit_distance(typed_last, last);
    return is_part ? MIN(distance, 1) : distance;
}

void nearest_names_offer(struct nearest_names *nearest, const char *name)
{
    for (unsigned i = 0; i < nearest->count; i++)
        if (strcmp(nearest->best[i].name, name) == 0)
            return;
    struct near_name offered = {name, distance_between(nearest->typed, name)};
    unsigned at = nearest->count;
    for (; at > 0 && nearest->best[at - 1].distance > offered.distance; at--)
        if (at < MAX_NEAREST_NAMES)
            nearest->best[at] = nearest->best[at - 1];
    if (at < MAX_NEAREST_NAMES)
        nearest->best[at] = offered;
    nearest->count = MIN(nearest->count + 1, MAX_NEAREST_NAMES);
}

void nearest_names_describe(const struct nearest_names *nearest, GString *text)
{
    for (unsigned i = 0; i < nearest->count; i++) {
        g_autofree char *name = name_shorten(nearest->best[i].name, MAX_SHOWN_NAME);
        g_string_append_printf(text, "%s%s", i ? ", " : nearest->count > 1 ? "; the nearest are " : "; it has ", name);
    }
}
