#include "os/assert.h"

#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void os_assertion_failed(const char *message)
{
    const uint64_t default_action[4] = {0};
    const uint64_t abort_signal = UINT64_C(1) << (SIGABRT - 1);
    syscall(SYS_write, STDERR_FILENO, message, strlen(message));
    syscall(SYS_rt_sigaction, SIGABRT, default_action, NULL, sizeof abort_signal);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &abort_signal, NULL, sizeof abort_signal);
    syscall(SYS_tgkill, getpid(), gettid(), SIGABRT);
    __builtin_trap();
}
