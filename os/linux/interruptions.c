#include "os/interruptions.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/compiler.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* A fault whose signal is blocked kills the process. glibc uses signal 33 to apply a setuid to every thread. */
static const uint64_t never_blocked = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                                      SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(33);

static OS_THREAD_LOCAL struct {
    uint64_t signal_mask;
    int error_number, cancel_state, cancel_type;
} saved;

/* Makes a stack overflow happen before the section begins. Otherwise a handler that recovers with longjmp would leave
 * the section open, with a lock held. */
static OS_NOINLINE void touch_stack(void)
{
    volatile char room[3072];
    room[0] = 0;
    (void)room[0];
}

void os_interruptions_suspend(void)
{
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
}

void os_interruptions_resume(void)
{
    uint64_t previous = saved.signal_mask;
    int cancel_type = saved.cancel_type;
    pthread_setcancelstate(saved.cancel_state, NULL);
    errno = saved.error_number;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous, NULL, sizeof previous);
    /* Last, since a cancellation that has been waiting happens here. */
    if (cancel_type != PTHREAD_CANCEL_DEFERRED)
        pthread_setcanceltype(cancel_type, NULL);
}
