#include "os/critical.h"

#include <stddef.h>

#include "os/assert.h"
#include "os/clock.h"
#include "os/interruptions.h"

OS_THREAD_LOCAL unsigned os_critical_depth_tls;
OS_THREAD_LOCAL void *os_unless_critical_tls;

static OS_THREAD_LOCAL void *after_critical_tls;
#define after_critical OS_THIS_THREAD(after_critical_tls)

static OS_THREAD_LOCAL struct {
    uint64_t total_ns;
    uint64_t since_ns; /* 0 while the thread's sections are not timed */
} timing_tls;
#define timing OS_THIS_THREAD(timing_tls)

static void restart_timing(bool counts)
{
    uint64_t now_ns = os_monotonic_ns();
    timing.total_ns += counts ? now_ns - timing.since_ns : 0;
    timing.since_ns = now_ns;
}

uint64_t os_critical_total_ns(void)
{
    if (!timing.since_ns || os_critical_depth > 0)
        restart_timing(timing.since_ns != 0);
    return timing.total_ns;
}

void os_set_unless_critical(void *value)
{
    OS_ASSERT(os_critical_depth > 0);
    after_critical = value;
}

void os_critical_enter(void)
{
    if (os_critical_depth == 0) {
        os_interruptions_suspend();
        os_unless_critical = NULL;
        if (timing.since_ns)
            restart_timing(false);
    }
    os_critical_depth++;
}

void os_critical_leave(void)
{
    OS_ASSERT(os_critical_depth > 0);
    if (--os_critical_depth > 0)
        return;
    if (timing.since_ns)
        restart_timing(true);
    os_unless_critical = after_critical;
    os_interruptions_resume();
}
