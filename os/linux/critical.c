#include "os/critical.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/assert.h"
#include "os/clock.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* A fault whose signal is blocked kills the process. glibc uses signal 33 to apply a setuid to every thread. */
static const uint64_t never_blocked = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                                      SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(33);

OS_THREAD_LOCAL unsigned os_critical_depth;
OS_THREAD_LOCAL void *os_unless_critical;

static OS_THREAD_LOCAL struct {
    uint64_t signal_mask;
    void *unless_critical;
    int error_number, cancel_state, cancel_type;
} saved;

static OS_THREAD_LOCAL struct {
    uint64_t total_ns;
    uint64_t since_ns; /* 0 while the thread's sections are not timed */
} timing;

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

/* Makes a stack overflow happen before the section begins. Otherwise a handler that recovers with longjmp would leave
 * the section open, with a lock held. */
static OS_NOINLINE void touch_stack(void)
{
    volatile char room[3072];
    room[0] = 0;
    (void)room[0];
}

void os_set_unless_critical(void *value)
{
    OS_ASSERT(os_critical_depth > 0);
    saved.unless_critical = value;
}

void os_critical_enter(void)
{
    if (os_critical_depth == 0) {
        touch_stack();
        int cancel_type;
        pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type);
        /* glibc may have sent a cancellation signal, and would wait for ever if we blocked it. A cancellation point
         * receives it first, which is allowed because this thread's cancellation is asynchronous. */
        int error_number = errno;
        if (cancel_type != PTHREAD_CANCEL_DEFERRED)
            poll(NULL, 0, 0);
        uint64_t blocked = ~never_blocked;
        uint64_t previous = 0;
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &previous, sizeof blocked);
        saved.signal_mask = previous;
        saved.cancel_type = cancel_type;
        saved.error_number = error_number;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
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
    os_unless_critical = saved.unless_critical;
    uint64_t previous = saved.signal_mask;
    int cancel_type = saved.cancel_type;
    pthread_setcancelstate(saved.cancel_state, NULL);
    errno = saved.error_number;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous, NULL, sizeof previous);
    /* Last, since a cancellation that has been waiting happens here. */
    if (cancel_type != PTHREAD_CANCEL_DEFERRED)
        pthread_setcanceltype(cancel_type, NULL);
}
