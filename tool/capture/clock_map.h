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

/* A map that stays put as a running process goes on: all but its last line are drawn between `anchors`, which are
 * pairs that the process wrote for good, in order. Takes both arguments. With no anchors it is `map` itself. */
GArray *clock_map_anchor(GArray *map, GArray *anchors);

/* The CLOCK_MONOTONIC up to which later pairs leave an anchored map as it is. */
uint64_t clock_map_stable_ns(const GArray *map);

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

/* A short piece of a segment. It gives the same times, with narrower arithmetic and no checks. */
struct clock_stretch {
    uint64_t end_tick;
    uint64_t first_ns, ns_per_tick, scaled_offset;
};

/* The stretch from `ticks` on, if the segment holds there and its times stay within [from_ns, until_ns). */
static inline bool clock_stretch_from(const struct clock_segment *segment, uint64_t ticks, uint64_t from_ns,
                                      uint64_t until_ns, struct clock_stretch *stretch)
{
    uint64_t passed = ticks - segment->first_tick, slope = (uint64_t)segment->ns_per_tick;
    if (passed >= segment->tick_count || (ticks | segment->origin.ticks) >= MAX_CLOCK_VALUE)
        return false;
    __extension__ __int128 scaled = (__int128)(int64_t)(ticks - segment->origin.ticks) * segment->ns_per_tick;
    uint64_t fraction = (uint64_t)scaled & ((UINT64_C(1) << CLOCK_FRACTION_BITS) - 1);
    /* So few ticks that their product with the slope is under 2^63. */
    uint64_t length = MIN(segment->tick_count - passed, UINT64_C(1) << (__builtin_clzll(slope | 1) - 1));
    *stretch = (struct clock_stretch){ticks + length, segment->origin.ns + (uint64_t)(scaled >> CLOCK_FRACTION_BITS),
                                      slope, fraction - ticks * slope};
    return stretch->first_ns >= from_ns && stretch->first_ns < MAX_CLOCK_VALUE &&
           stretch->first_ns + ((fraction + length * slope) >> CLOCK_FRACTION_BITS) < MIN(until_ns, MAX_CLOCK_VALUE);
}

static inline uint64_t clock_stretch_ns(const struct clock_stretch *stretch, uint64_t ticks)
{
    return stretch->first_ns + ((ticks * stretch->ns_per_tick + stretch->scaled_offset) >> CLOCK_FRACTION_BITS);
}
