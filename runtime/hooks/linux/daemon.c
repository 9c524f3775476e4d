/* Interposes daemon. Its parent exits through libc's internal _exit, so a fork handler is our last chance to end the
 * image. That handler also runs if the fork has failed, and only errno tells the two apart. */
#include <errno.h>

#include "runtime/hooks/linux/next_calls.h"
#include "runtime/lifecycle/ending.h"

static OS_THREAD_LOCAL struct {
    bool is_in_daemon;
    int errno_before_fork;
} local;

static void before_fork(void)
{
    if (local.is_in_daemon) {
        local.errno_before_fork = errno;
        errno = 0;
    }
}

static void restore_errno(void)
{
    if (local.is_in_daemon && errno == 0)
        errno = local.errno_before_fork;
}

static void after_fork_in_parent(void)
{
    if (!local.is_in_daemon)
        return;
    /* Another library's fork handler may have set errno, so the process may be about to exit even then. */
    if (errno)
        recording_expect_exit(true);
    else
        recording_end_at_exit(EXIT_SUCCESS);
    restore_errno();
}

__attribute__((constructor)) static void register_handlers(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, restore_errno);
}

OS_EXPORT int daemon(int keeps_folder, int keeps_descriptors)
{
    pid_t caller = getpid();
    local.is_in_daemon = true;
    int result = next_calls()->daemon(keeps_folder, keeps_descriptors);
    local.is_in_daemon = false;
    if (getpid() == caller)
        recording_expect_exit(false);
    return result;
}
