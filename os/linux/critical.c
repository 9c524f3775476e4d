#include "os/critical.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/assert.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* Blocking a fault turns it into a kill. Signal 33 is how glibc makes every thread follow a setuid. */
static const uint64_t never_blocked = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                                      SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(33);

OS_THREAD_LOCAL unsigned os_critical_depth;

static OS_THREAD_LOCAL struct {
    uint64_t signal_mask;
    int error_number, cancel_state, cancel_type;
} saved;

/* If the stack is about to overflow, it must do so here. A handler that recovers by a jump would otherwise leave a
 * section unfinished, with a lock held. */
static OS_NOINLINE void touch_stack(void)
{
    volatile char room[3072];
    room[0] = 0;
    (void)room[0];
}

void os_critical_enter(void)
{
    if (os_critical_depth == 0) {
        touch_stack();
        int cancel_type;
        pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type);
        /* glibc may have a cancellation signal on its way, and would wait for it for ever once it is blocked.
         * Any cancellation point waits it out, and this thread has agreed to be cancelled anywhere. */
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
    os_critical_depth++;
}

void os_critical_leave(void)
{
    OS_ASSERT(os_critical_depth > 0);
    if (--os_critical_depth > 0)
        return;
    uint64_t previous = saved.signal_mask;
    int cancel_type = saved.cancel_type;
    pthread_setcancelstate(saved.cancel_state, NULL);
    errno = saved.error_number;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous, NULL, sizeof previous);
    /* Last, since a cancellation that has been waiting happens here. */
    if (cancel_type != PTHREAD_CANCEL_DEFERRED)
        pthread_setcanceltype(cancel_type, NULL);
}
