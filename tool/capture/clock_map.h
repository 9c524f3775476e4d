/* Converts an image's clock ticks to CLOCK_MONOTONIC, by linear interpolation between the (ticks, ns) pairs that it
 * recorded. */
#pragma once

#include <glib.h>

#include "format/layout.h"

#define MAX_CLOCK_VALUE (UINT64_C(1) << 61)
enum { CLOCK_FRACTION_BITS = 44 };

struct clock_segment {
    uint64_t first_tick, tick_count; /* the ticks that this segment covers */
    struct clock_pair origin;
    int64_t ns_per_tick; /* fixed point, with CLOCK_FRACTION_BITS fractional bits */
};

/* Takes ownership of the pairs, which may be in any order, and drops the inconsistent ones. */
GArray *clock_map_new(GArray *pairs);

/* Returns a map whose past times do not change as a running process adds pairs. Every segment but the last joins two
 * `anchors`, which are pairs that the process never overwrites. Takes ownership of both arguments. With no anchors,
 * returns `map`. */
GArray *clock_map_anchor(GArray *map, GArray *anchors);

/* The CLOCK_MONOTONIC time before which later pairs cannot change an anchored map. */
uint64_t clock_map_stable_ns(const GArray *map);

struct clock_segment clock_map_segment(const GArray *map, uint64_t ticks);

/* `recent` caches the last segment used. The caller zeroes it before the first call. */
static inline uint64_t clock_map_ns(const GArray *map, struct clock_segment *recent, uint64_t ticks)
{
    if (G_UNLIKELY(ticks - recent->first_tick >= recent->tick_count))
        *recent = clock_map_segment(map, ticks);
    __extension__ __int128 scaled = (__int128)(int64_t)(ticks - recent->origin.ticks) * recent->ns_per_tick;
    uint64_t ns = recent->origin.ns + (uint64_t)(scaled >> CLOCK_FRACTION_BITS);
    /* Only ticks from a damaged file, or from another clock, lead out of this range. */
    return ns < MAX_CLOCK_VALUE ? ns : 0;
}

/* A short part of a segment. It gives the same times with 64-bit arithmetic and no range checks. */
struct clock_range {
    uint64_t end_tick;
    uint64_t first_ns, ns_per_tick, scaled_offset;
};

/* Fills in the range that starts at `ticks`. Fails if the segment does not cover `ticks`, or if a time would fall
 * outside [from_ns, until_ns). */
static inline bool clock_range_from(const struct clock_segment *segment, uint64_t ticks, uint64_t from_ns,
                                    uint64_t until_ns, struct clock_range *range)
{
    uint64_t passed = ticks - segment->first_tick, slope = (uint64_t)segment->ns_per_tick;
    if (passed >= segment->tick_count || (ticks | segment->origin.ticks) >= MAX_CLOCK_VALUE)
        return false;
    __extension__ __int128 scaled = (__int128)(int64_t)(ticks - segment->origin.ticks) * segment->ns_per_tick;
    uint64_t fraction = (uint64_t)scaled & ((UINT64_C(1) << CLOCK_FRACTION_BITS) - 1);
    /* Limit the length so that its product with the slope is under 2^63. */
    uint64_t length = MIN(segment->tick_count - passed, UINT64_C(1) << (__builtin_clzll(slope | 1) - 1));
    *range = (struct clock_range){ticks + length, segment->origin.ns + (uint64_t)(scaled >> CLOCK_FRACTION_BITS), slope,
                                  fraction - ticks * slope};
    return range->first_ns >= from_ns && range->first_ns < MAX_CLOCK_VALUE &&
           range->first_ns + ((fraction + length * slope) >> CLOCK_FRACTION_BITS) < MIN(until_ns, MAX_CLOCK_VALUE);
}

static inline uint64_t clock_range_ns(const struct clock_range *range, uint64_t ticks)
{
    return range->first_ns + ((ticks * range->ns_per_tick + range->scaled_offset) >> CLOCK_FRACTION_BITS);
}
