#include "tool/report/footprint.h"

static bool is_usable(const struct gauge_reading *reading, struct window window)
{
    return reading->bytes[GAUGE_RSS] != GAUGE_UNKNOWN && window_holds(window, reading->time_ns);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* Not every reading has the allocator's counters. Use a nearby reading that has them, if its RSS is about the same. */
static struct gauge_reading fullest_near(const GArray *readings, guint index, struct window window)
{
    const struct gauge_reading *all = &g_array_index(readings, struct gauge_reading, 0);
    const guint candidates[] = {index, index - 1, index + 1, index - 2, index + 2};
    uint64_t rss = all[index].bytes[GAUGE_RSS];
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        const struct gauge_reading *other = candidates[i] < readings->len ? &all[candidates[i]] : NULL;
        if (other && is_usable(other, window) && other->bytes[GAUGE_ALLOCATED] != GAUGE_UNKNOWN &&
            distance(other->bytes[GAUGE_RSS], rss) <= MAX(rss / 100, 256 << 10))
            return *other;
    }
    return all[index];
}

GArray *footprint_gaps(const struct footprint *footprint, struct window window)
{
    g_autoptr(GArray) all = readings_find_gaps(footprint->process, GAUGE_RSS);
    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(struct period));
    for (guint i = 0; i < all->len; i++) {
        struct period gap = g_array_index(all, struct period, i);
        gap = (struct period){MAX(gap.from_ns, window.from_ns), MIN(gap.to_ns, window.to_ns)};
        if (gap.from_ns < gap.to_ns)
            g_array_append_val(gaps, gap);
    }
    return gaps;
}

void footprint_start(struct footprint *footprint, const struct capture *capture, struct window window)
{
    *footprint = (struct footprint){0};
    uint64_t most = 0;
    guint largest = 0, last = 0;
    EACH_POINTER (struct process, process, capture->processes) {
        for (guint i = 0; i < process->readings->len; i++) {
            const struct gauge_reading *reading = &g_array_index(process->readings, struct gauge_reading, i);
            if (!is_usable(reading, window))
                continue;
            /* A forked child starts with its parent's RSS, so it must be clearly larger to be chosen over a
             * parent that stays. */
            bool is_forked_child = process != footprint->process && (process->file.header.flags & IMAGE_FORKED) &&
                                   !process->ancestry.is_heir;
            if (reading->bytes[GAUGE_RSS] > most + (is_forked_child ? most / 4 : 0)) {
                most = reading->bytes[GAUGE_RSS];
                footprint->process = process;
                largest = i;
            }
            last = footprint->process == process ? i : last;
        }
    }
    if (footprint->process) {
        footprint->readings[FOOTPRINT_LARGEST] = fullest_near(footprint->process->readings, largest, window);
        footprint->readings[FOOTPRINT_LAST] = fullest_near(footprint->process->readings, last, window);
    }
}

double footprint_overhead(const struct footprint *footprint, int moment)
{
    uint64_t resident = footprint->readings[moment].bytes[GAUGE_RESIDENT];
    if (resident != GAUGE_UNKNOWN)
        return MAX((double)resident - footprint->levels[moment].requested.bytes.estimate, 0);
    return footprint->process->file.header.conditions & CONDITION_LIBC_MALLOC ? footprint->levels[moment].rounding : -1;
}
