#include "tool/report/comparison.h"

#include <math.h>

#include "tool/capture/formatting.h"

static bool excludes_zero(struct interval interval)
{
    return interval.low > 0 || interval.high < 0;
}

static void estimate_change(struct change *change, const struct heap_profile *old, const struct heap_profile *new,
                            enum metric metric, double z)
{
    struct estimate before = heap_profile_estimate(old, &change->old, metric, !change->group, z);
    struct estimate after = heap_profile_estimate(new, &change->new, metric, !change->group, z);
    change->difference = (struct estimate){interval_difference(after.bytes, before.bytes, 1),
                                           interval_difference(after.count, before.count, 1)};
    change->is_significant = excludes_zero(change->difference.bytes) || excludes_zero(change->difference.count);
}

struct change compare_totals(const struct heap_profile *old, const struct heap_profile *new, enum metric metric)
{
    struct change change = {.old = old->heaps[0].totals[metric], .new = new->heaps[0].totals[metric]};
    estimate_change(&change, old, new, metric, Z_95);
    return change;
}

static void gather(GArray *changes, GHashTable *positions, const struct heap_profile *profile, enum metric metric,
                   bool is_new)
{
    g_autoptr(GPtrArray) rows = heap_rows(&profile->heaps[0], metric, SORT_BYTES);
    EACH_POINTER (struct row, row, rows) {
        char *key = g_strconcat(row->group->name, "\n", short_path(row->group->file), NULL);
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, key));
        if (position == 0)
            position = g_array_set_size(changes, changes->len + 1)->len;
        g_hash_table_insert(positions, key, GUINT_TO_POINTER(position));
        struct change *change = &g_array_index(changes, struct change, position - 1);
        change->group = row->group;
        tally_merge(is_new ? &change->new : &change->old, &row->tally);
    }
}

static int compare_changes(const void *first, const void *second, void *order)
{
    const struct change *a = first;
    const struct change *b = second;
    if (*(enum sort_order *)order == SORT_COUNT && fabs(a->difference.count.value) != fabs(b->difference.count.value))
        return fabs(a->difference.count.value) > fabs(b->difference.count.value) ? -1 : 1;
    if (fabs(a->difference.bytes.value) != fabs(b->difference.bytes.value))
        return fabs(a->difference.bytes.value) > fabs(b->difference.bytes.value) ? -1 : 1;
    return group_compare(a->group, b->group);
}

GArray *compare_rows(const struct heap_profile *old, const struct heap_profile *new, enum metric metric,
                     enum sort_order order)
{
    GArray *changes = g_array_new(FALSE, TRUE, sizeof(struct change));
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gather(changes, positions, old, metric, false);
    gather(changes, positions, new, metric, true);
    double z = z_for_many(2.0 * changes->len); /* two tests per row: bytes and count */
    for (guint i = changes->len; i-- > 0;) {
        struct change *change = &g_array_index(changes, struct change, i);
        estimate_change(change, old, new, metric, z);
        if (change->difference.bytes.value == 0 && change->difference.count.value == 0)
            g_array_remove_index_fast(changes, i);
    }
    g_array_sort_with_data(changes, compare_changes, &order);
    return changes;
}
