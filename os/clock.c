#include "os/clock.h"

#include "os/cpu.h"

void os_read_clock_pair(uint64_t *ticks, uint64_t *ns)
{
    /* An interrupt between the two reads would skew the pair, so the tightest of three wins. */
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = cpu_ticks();
        uint64_t now = os_monotonic_ns();
        uint64_t width = cpu_ticks() - before;
        if (width <= narrowest) {
            narrowest = width;
            *ticks = before + width / 2;
            *ns = now;
        }
    }
}
