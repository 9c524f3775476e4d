#include "tool/symbols/ranges.h"

GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint64_t value)
{
    struct range range = {start, end, value, 0};
    g_array_append_val(ranges, range);
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t first = ((const struct range *)a)->start;
    uint64_t second = ((const struct range *)b)->start;
    return (first > second) - (first < second);
}

void ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, compare_starts); /* a stable sort, which ranges_find relies on */
    uint64_t max_end = 0;
    for (guint i = 0; i < ranges->len; i++) {
        struct range *range = &g_array_index(ranges, struct range, i);
        range->max_end = max_end = MAX(max_end, range->end);
    }
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
    const struct range *sorted = (const struct range *)(const void *)ranges->data;
    guint after = 0;
    for (guint high = ranges->len; after < high;) {
        guint middle = after + (high - after) / 2;
        if (sorted[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    return after > 0 ? ranges_find_next(ranges, sorted + after, address) : NULL;
}

const struct range *ranges_find_next(const GArray *ranges, const struct range *found, uint64_t address)
{
    for (; found > (const struct range *)(const void *)ranges->data && found[-1].max_end > address; found--)
        if (found[-1].end > address)
            return found - 1;
    return NULL;
}
