#include "tool/report/durations.h"

#include <stdlib.h>

void durations_add_slow(struct durations *durations, uint64_t value)
{
    uint64_t count = durations->count++;
    if (count < MAX_EXACT_DURATIONS) {
        if ((count & (count - 1)) == 0)
            durations->values = g_renew(uint64_t, durations->values, MAX(2 * count, 1));
        durations->values[count] = value;
        return;
    }
    uint64_t *buckets = g_new0(uint64_t, HISTOGRAM_BUCKETS);
    for (uint64_t i = 0; i < count; i++)
        buckets[histogram_bucket(durations->values[i])]++;
    buckets[histogram_bucket(value)]++;
    g_free(durations->values);
    durations->values = buckets;
}

void durations_add_rounded(struct durations *durations, uint64_t value, uint64_t count)
{
    durations->is_rounded |= count > 0;
    for (; count > 0 && durations_are_listed(durations); count--)
        durations_add(durations, value);
    if (count == 0)
        return;
    durations->max = MAX(durations->max, value);
    durations->values[histogram_bucket(value)] += count;
    durations->count += count;
}

static int compare_values(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

uint64_t durations_percentile(struct durations *durations, unsigned percent)
{
    uint64_t rank = (durations->count * percent + 99) / 100;
    if (rank == 0)
        return 0;
    if (durations_are_listed(durations)) {
        qsort(durations->values, durations->count, sizeof *durations->values, compare_values);
        return durations->values[rank - 1];
    }
    uint32_t bucket = 0;
    for (uint64_t seen = durations->values[0]; seen < rank;)
        seen += durations->values[++bucket];
    uint64_t floor = histogram_floor(bucket);
    return MIN(floor + (histogram_floor(bucket + 1) - floor) / 2, durations->max);
}

void durations_clear(struct durations *durations)
{
    g_free(durations->values);
}
