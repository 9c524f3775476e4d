#include "os/futex.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static void futex(_Atomic uint32_t *word, int operation, uint32_t value)
{
    int saved_errno = errno;
    syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
    errno = saved_errno;
}

bool os_futex_wait(_Atomic uint32_t *word, uint32_t value)
{
    futex(word, FUTEX_WAIT_PRIVATE, value);
    return true;
}

void os_futex_wake_one(_Atomic uint32_t *word)
{
    futex(word, FUTEX_WAKE_PRIVATE, 1);
}

void os_futex_wake_all(_Atomic uint32_t *word)
{
    futex(word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void os_yield(void)
{
    syscall(SYS_sched_yield);
}
