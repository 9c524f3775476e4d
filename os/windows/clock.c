#include "os/clock.h"

#include <cpuid.h>

#include "os/windows/win32.h"

uint64_t os_monotonic_ns(void)
{
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)count.QuadPart, per_second = (uint64_t)frequency.QuadPart;
    return ticks / per_second * 1000000000 + ticks % per_second * 1000000000 / per_second;
}

uint64_t os_wall_clock_ns(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return win32_time_ns(now);
}

/* Nothing steers the performance counter. */
int64_t os_raw_clock_offset_ns(void)
{
    return 0;
}

void os_sleep_a_millisecond(void)
{
    Sleep(1);
}

/* Windows keeps its own time with the counter if that runs at a constant rate, and makes the cores agree. */
bool os_counter_is_trusted(void)
{
    const unsigned power_management = 0x80000007, invariant_counter = 1 << 8;
    unsigned unused, features = 0;
    return __get_cpuid(power_management, &unused, &unused, &unused, &features) && (features & invariant_counter);
}
