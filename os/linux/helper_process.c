/* The helper processes of os/process.h. */
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/compiler.h"
#include "os/memory.h"

enum { STACK_SIZE = 64 << 10 };

/* glibc's other name for clone. Sanitizers intercept the plain one and take it for a fork. */
int raw_clone(int (*function)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

/* The child shares our memory, and this thread sleeps until it execs or ends. Returns its wait status or -1. */
static int run_child(int (*function)(void *), void *argument, int exit_signal)
{
    char *stack = os_map(STACK_SIZE);
    if (!stack)
        return -1;
    int status = -1;
    int child = raw_clone(function, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | exit_signal, argument);
    while (child > 0 && syscall(SYS_wait4, child, &status, __WALL, NULL) < 0 && errno == EINTR) {
    }
    os_unmap(stack, STACK_SIZE);
    return status;
}

void os_run_ignoring_signals(void (*function)(void))
{
    static const int own_doing[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGABRT, SIGCHLD, SIGTSTP};
    static struct sigaction saved[NSIG];
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    sigset_t ignored;
    sigfillset(&ignored);
    for (size_t i = 0; i < COUNT_OF(own_doing); i++)
        sigdelset(&ignored, own_doing[i]);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&ignored, number) && sigaction(number, &ignore, &saved[number]) != 0)
            sigdelset(&ignored, number);
    function();
    /* A blocked signal is kept even while it is ignored. Ignoring it anew discards it. */
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&ignored, number) && sigaction(number, &ignore, NULL) == 0)
            sigaction(number, &saved[number], NULL);
}

void os_let_descendants_trace(void)
{
    /* Without Yama there is nothing to allow, and a seccomp filter may not expect the call. */
    if (access("/proc/sys/kernel/yama", F_OK) == 0)
        syscall(SYS_prctl, PR_SET_PTRACER, (long)getpid(), 0L, 0L, 0L);
}

struct launch {
    char *const *arguments;
    char **environment;
    const int *descriptors;
    int status;
};

static void reset_signals(void)
{
    /* The system call, since a library that wraps sigaction would note the change in memory that we share. */
    const uint64_t default_action[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
}

static int execute(void *argument)
{
    const struct launch *launch = argument;
    int copies[3];
    for (int fd = 0; fd < 3; fd++) {
        int source = launch->descriptors[fd] >= 0 ? launch->descriptors[fd] : open("/dev/null", O_RDWR);
        copies[fd] = (int)syscall(SYS_fcntl, source, F_DUPFD, 3);
    }
    for (int fd = 0; fd < 3; fd++)
        dup2(copies[fd], fd);
    syscall(SYS_close_range, 3, ~0U, 0);
    const uint64_t no_signals = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, NULL, sizeof no_signals);
    syscall(SYS_execve, launch->arguments[0], launch->arguments, launch->environment);
    return 127;
}

/* After exec, a child always sends SIGCHLD when it ends. So its parent is an intermediate process that never execs. */
static int supervise(void *argument)
{
    struct launch *launch = argument;
    reset_signals();
    launch->status = run_child(execute, launch, SIGCHLD);
    return 0;
}

int os_run_program(char *const arguments[], const int descriptors[3])
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    size_t size = (count + 1) * sizeof(char *);
    struct launch launch = {arguments, os_map(size), descriptors, -1};
    if (!launch.environment)
        return -1;
    for (size_t i = 0, kept = 0; i < count && environ[i]; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", 11) != 0 && strncmp(environ[i], "SPALL_ALLOC_", 12) != 0)
            launch.environment[kept++] = environ[i];
    /* qemu-user has only ordinary children. The program will get a SIGCHLD then, which is better than no helper. */
    if (run_child(supervise, &launch, 0) == -1 && errno == EINVAL)
        launch.status = run_child(execute, &launch, SIGCHLD);
    os_unmap((void *)launch.environment, size);
    return launch.status;
}
