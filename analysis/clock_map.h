/* Turns an image's ticks into CLOCK_MONOTONIC, along straight lines between the pairs that it recorded. */
#pragma once

#include <glib.h>

#include "format/layout.h"

#define MAX_CLOCK_VALUE (UINT64_C(1) << 61)
enum { CLOCK_FRACTION_BITS = 44 };

struct clock_segment {
    uint64_t first_tick, tick_count; /* the ticks for which this line holds */
    struct clock_pair origin;
    int64_t ns_per_tick; /* with CLOCK_FRACTION_BITS after the point */
};

/* Takes the pairs, in any order, and drops those that cannot be right. */
GArray *clock_map_new(GArray *pairs);

struct clock_segment clock_map_segment(const GArray *map, uint64_t ticks);

/* `recent` is the caller's memory of the last segment used; zero at first. */
static inline uint64_t clock_map_ns(const GArray *map, struct clock_segment *recent, uint64_t ticks)
{
    if (G_UNLIKELY(ticks - recent->first_tick >= recent->tick_count))
        *recent = clock_map_segment(map, ticks);
    __extension__ __int128 scaled = (__int128)(int64_t)(ticks - recent->origin.ticks) * recent->ns_per_tick;
    uint64_t ns = recent->origin.ns + (uint64_t)(scaled >> CLOCK_FRACTION_BITS);
    /* Only ticks from a damaged file, or from another clock, lead out of this range. */
    return ns < MAX_CLOCK_VALUE ? ns : 0;
}
