#include "os/thread_usage.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/compiler.h"

/* The prctl whose answer is 0 for as long as there is no filter to fear. */
static _Atomic int sign_of_filter;
static _Atomic bool is_off, is_forbidden;

static bool is_unset(int option)
{
    return syscall(SYS_prctl, option, 0L, 0L, 0L, 0L) == 0;
}

/* A filter that was there before us, without no_new_privs, is a container's or a service manager's, and those allow
 * what ordinary programs do. To add a filter of its own, a program first sets no_new_privs. */
void os_thread_usage_open(bool is_wanted)
{
    int saved_errno = errno;
    is_off = !is_wanted;
    if (is_wanted && !is_forbidden && !sign_of_filter)
        sign_of_filter = is_unset(PR_GET_SECCOMP) ? PR_GET_SECCOMP : PR_GET_NO_NEW_PRIVS;
    errno = saved_errno;
}

void os_thread_usage_forbid(void)
{
    is_forbidden = true;
}

bool os_thread_counts_read(struct os_thread_counts *counts)
{
    int saved_errno = errno;
    struct rusage usage;
    bool is_read = !is_off && !is_forbidden && is_unset(sign_of_filter) &&
                   syscall(SYS_getrusage, (long)RUSAGE_THREAD, &usage) == 0;
    errno = saved_errno;
    if (is_read)
        *counts = (struct os_thread_counts){(uint64_t)(usage.ru_minflt + usage.ru_majflt), (uint64_t)usage.ru_majflt,
                                            (uint64_t)usage.ru_nvcsw, (uint64_t)usage.ru_nivcsw};
    return is_read;
}

/* getrusage's own times are only as fresh as the last timer interrupt. */
bool os_thread_cpu_read(uint64_t *ns)
{
    int saved_errno = errno;
    struct timespec time = {0};
    bool is_read = clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0;
    errno = saved_errno;
    *ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    return is_read;
}
