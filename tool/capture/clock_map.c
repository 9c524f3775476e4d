#include "tool/capture/clock_map.h"

/* A clock pair is accurate to tens of nanoseconds, so the slope of a segment this long is accurate to a few parts per
 * million. */
#define MIN_SEGMENT_NS 10000000

static int compare_ticks(const void *a, const void *b)
{
    uint64_t first = ((const struct clock_pair *)a)->ticks;
    uint64_t second = ((const struct clock_pair *)b)->ticks;
    return (first > second) - (first < second);
}

static int64_t slope(struct clock_pair from, struct clock_pair to)
{
    double scaled =
        (double)(to.ns - from.ns) / (double)(to.ticks - from.ticks) * (double)(INT64_C(1) << CLOCK_FRACTION_BITS);
    return (int64_t)MIN(scaled, 0x1p62);
}

GArray *clock_map_new(GArray *pairs)
{
    g_array_sort(pairs, compare_ticks);
    struct clock_pair *knots = (struct clock_pair *)(void *)pairs->data;
    guint count = 0;
    for (guint i = 0; i < pairs->len; i++) {
        struct clock_pair pair = knots[i];
        if (pair.ticks == 0 || pair.ns > MAX_CLOCK_VALUE)
            continue;
        if (count > 0 && (pair.ticks == knots[count - 1].ticks || pair.ns <= knots[count - 1].ns))
            continue;
        /* Replace the newest knot until its segment is long enough. */
        if (count > 1 && knots[count - 1].ns - knots[count - 2].ns < MIN_SEGMENT_NS)
            count--;
        knots[count++] = pair;
    }
    /* Later ticks are extrapolated from the last segment, so it must not be short. */
    if (count > 2 && knots[count - 1].ns - knots[count - 2].ns < MIN_SEGMENT_NS) {
        knots[count - 2] = knots[count - 1];
        count--;
    }
    return g_array_set_size(pairs, count);
}

GArray *clock_map_anchor(GArray *map, GArray *anchors)
{
    if (anchors->len == 0 || map->len == 0) {
        g_array_unref(anchors);
        return map;
    }
    g_array_append_val(anchors, g_array_index(map, struct clock_pair, 0));
    g_array_append_val(anchors, g_array_index(map, struct clock_pair, map->len - 1));
    g_array_unref(map);
    return clock_map_new(anchors);
}

uint64_t clock_map_stable_ns(const GArray *map)
{
    return map->len ? g_array_index(map, struct clock_pair, map->len - MIN(map->len, 2)).ns : 0;
}

struct clock_segment clock_map_segment(const GArray *map, uint64_t ticks)
{
    const struct clock_pair *knots = (const struct clock_pair *)(const void *)map->data;
    if (map->len < 2)
        return (struct clock_segment){0, UINT64_MAX, map->len ? knots[0] : (struct clock_pair){0}, 0};
    guint low = 0;
    for (guint high = map->len - 1; high - low > 1;) {
        guint middle = low + (high - low) / 2;
        if (knots[middle].ticks <= ticks)
            low = middle;
        else
            high = middle;
    }
    uint64_t first = low == 0 ? 0 : knots[low].ticks;
    uint64_t end = low + 2 == map->len ? UINT64_MAX : knots[low + 1].ticks;
    return (struct clock_segment){first, end - first, knots[low], slope(knots[low], knots[low + 1])};
}
