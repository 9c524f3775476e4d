#include "runtime/output/timebase.h"

struct timebase timebase;

static struct {
    struct clock_pair start;
    _Atomic uint64_t baseline_ns;
} calibration;

void timebase_read_pair(struct clock_pair *pair)
{
    struct clock_pair now;
    if (LOAD_RELAXED(timebase.ticks_are_ns))
        now.ticks = now.ns = os_monotonic_ns();
    else
        os_read_clock_pair(&now.ticks, &now.ns);
    pair->ticks = 0;
    SIGNAL_FENCE();
    pair->ns = now.ns;
    SIGNAL_FENCE();
    pair->ticks = now.ticks;
}

void timebase_restart(struct clock_pair start)
{
    calibration.start = start;
    calibration.baseline_ns = 0;
}

void timebase_calibrate(const struct clock_pair *now)
{
    uint64_t baseline = now->ns - calibration.start.ns;
    if (baseline <= 2 * LOAD_RELAXED(calibration.baseline_ns) || now->ticks <= calibration.start.ticks)
        return;
    STORE_RELAXED(calibration.baseline_ns, baseline);
    __extension__ unsigned __int128 ticks = now->ticks - calibration.start.ticks;
    STORE_RELAXED(timebase.ticks_per_ns, (uint64_t)((ticks << TICK_RATIO_BITS) / baseline));
}
