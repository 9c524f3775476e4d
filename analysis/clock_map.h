/* Turns an image's ticks into CLOCK_MONOTONIC, along straight lines between the pairs that it recorded. */
#pragma once

#include <glib.h>

#include "format/layout.h"

struct clock_segment {
    uint64_t first_tick, tick_count; /* the ticks for which this line holds */
    struct clock_pair origin;
    double ns_per_tick;
};

/* Takes the pairs, in any order, and drops those that cannot be right. */
GArray *clock_map_new(GArray *pairs);

struct clock_segment clock_map_segment(const GArray *map, uint64_t ticks);

/* `recent` is the caller's memory of the last segment used; zero at first. */
static inline uint64_t clock_map_ns(const GArray *map, struct clock_segment *recent, uint64_t ticks)
{
    const double far_away = 0x1p61;
    if (G_UNLIKELY(ticks - recent->first_tick >= recent->tick_count))
        *recent = clock_map_segment(map, ticks);
    double offset = (double)(int64_t)(ticks - recent->origin.ticks) * recent->ns_per_tick;
    int64_t ns = (int64_t)recent->origin.ns + (int64_t)CLAMP(offset, -far_away, far_away);
    return ns > 0 ? (uint64_t)ns : 0;
}
