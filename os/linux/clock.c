#include "os/clock.h"

#include <string.h>
#include <time.h>

#include "os/cpu.h"
#include "os/file.h"

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t os_monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t os_wall_clock_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t os_raw_clock_offset_ns(void)
{
    uint64_t narrowest = UINT64_MAX;
    int64_t offset = 0;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = os_monotonic_ns();
        uint64_t raw = read_clock(CLOCK_MONOTONIC_RAW);
        uint64_t width = os_monotonic_ns() - before;
        if (width <= narrowest) {
            narrowest = width;
            offset = (int64_t)(raw - before - width / 2);
        }
    }
    return offset;
}

void os_sleep_a_millisecond(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

bool os_counter_is_trusted(void)
{
    /* A guest may prefer kvm-clock. The kernel removes an unstable counter from this list. */
    char sources[128];
    if (!os_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources, sizeof sources))
        return false;
    char *rest = NULL;
    for (char *name = strtok_r(sources, " \n", &rest); name; name = strtok_r(NULL, " \n", &rest))
        if (strcmp(name, CPU_CLOCK_SOURCE) == 0)
            return true;
    return false;
}
