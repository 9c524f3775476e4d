/* The clock that records are stamped with: the cycle counter, or CLOCK_MONOTONIC where that cannot be trusted. Its
 * unit is the tick. Any thread; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"
#include "os/clock.h"
#include "os/cpu.h"

enum { TICK_RATIO_BITS = 24 };

struct timebase {
    _Atomic bool ticks_are_ns;
    _Atomic uint64_t ticks_per_ns; /* fixed point, with TICK_RATIO_BITS after the point */
};
extern struct timebase timebase OS_HIDDEN;

static inline uint64_t timebase_ticks(void)
{
    return UNLIKELY(LOAD_RELAXED(timebase.ticks_are_ns)) ? os_monotonic_ns() : cpu_ticks();
}

/* Reads both clocks. If the process dies halfway through, the pair is left empty. */
void timebase_read_pair(struct clock_pair *pair);

/* Starts to measure the tick rate afresh, from `start`. */
void timebase_restart(struct clock_pair start);
/* Refines the tick rate with a new reading. */
void timebase_calibrate(const struct clock_pair *now);

/* Accurate to about 0.1% at the start, and better later. */
static inline uint64_t timebase_ticks_in(uint64_t nanoseconds)
{
    __extension__ unsigned __int128 ticks = (unsigned __int128)nanoseconds * LOAD_RELAXED(timebase.ticks_per_ns);
    return ticks >> (64 + TICK_RATIO_BITS) ? UINT64_MAX : (uint64_t)(ticks >> TICK_RATIO_BITS);
}
