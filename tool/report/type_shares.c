#include "tool/report/type_shares.h"

#include <string.h>

#include "tool/symbols/intern.h"

static int compare_types(const struct type_share *a, const struct type_share *b)
{
    return !a->type != !b->type ? !a->type - !b->type : g_strcmp0(a->type, b->type);
}

static int compare_pairs(const void *first, const void *second)
{
    const struct type_share *a = first;
    const struct type_share *b = second;
    int by_type = compare_types(a, b);
    return by_type ? by_type : g_strcmp0(a->evidence, b->evidence);
}

static int compare_bytes(const void *first, const void *second)
{
    double a = ((const struct type_share *)first)->tally.bytes.estimate;
    double b = ((const struct type_share *)second)->tally.bytes.estimate;
    return a != b ? (a < b) - (a > b) : compare_pairs(first, second);
}

static void merge_neighbours(GArray *shares, bool ignores_evidence)
{
    struct type_share *all = (struct type_share *)(void *)shares->data;
    guint kept = 0;
    double largest = 0;
    for (guint i = 0; i < shares->len; i++) {
        if (kept == 0 || compare_types(&all[kept - 1], &all[i]) != 0 ||
            (!ignores_evidence && compare_pairs(&all[kept - 1], &all[i]) != 0)) {
            largest = all[i].tally.bytes.estimate;
            all[kept++] = all[i];
            continue;
        }
        if (all[i].tally.bytes.estimate > largest) {
            largest = all[i].tally.bytes.estimate;
            all[kept - 1].evidence = all[i].evidence;
        }
        tally_merge(&all[kept - 1].tally, &all[i].tally);
    }
    g_array_set_size(shares, kept);
}

GArray *type_shares(const struct group *group, const struct row *row)
{
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct type_share));
    if (!group->observed_types)
        return shares;
    for (guint i = 0; i < (row ? row->cells : group->observed_types)->len; i++) {
        const struct cell *cell = row ? row->cells->pdata[i] : NULL;
        const struct observed_type *observed = cell ? cell->observed : group->observed_types->pdata[i];
        struct type_share share = {observed->type, observed->evidence,
                                   cell ? cell->metrics[row->metric] : (struct tally){0}};
        g_array_append_val(shares, share);
    }
    g_array_sort(shares, compare_pairs);
    merge_neighbours(shares, false);
    return shares;
}

/* Node[] for Node[12], interned. NULL if the type is not an array. */
static const char *without_length(const char *type)
{
    const char *bracket = type && g_str_has_suffix(type, "]") ? strrchr(type, '[') : NULL;
    g_autofree char *name = bracket ? g_strdup_printf("%.*s[]", (int)(bracket - type), type) : NULL;
    return name ? intern(name) : NULL;
}

static void drop_differing_lengths(GArray *shares)
{
    struct type_share *all = (struct type_share *)(void *)shares->data;
    for (guint first = 0, end = 0; first < shares->len; first = end) {
        const char *array = without_length(all[first].type);
        for (end = first + 1; array && end < shares->len && without_length(all[end].type) == array;)
            end++;
        bool lengths_differ = compare_types(&all[first], &all[end - 1]) != 0;
        for (guint i = first; lengths_differ && i < end; i++)
            all[i].type = array;
    }
}

void type_shares_rank(GArray *shares)
{
    drop_differing_lengths(shares);
    merge_neighbours(shares, true);
    g_array_sort(shares, compare_bytes);
}
