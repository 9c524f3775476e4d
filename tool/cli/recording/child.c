#include "tool/cli/recording/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "settings/settings.h"
#include "tool/cli/recording/linux/supervision.h"

/* The signals that `run` blocks and waits for: all but faults and job control. The terminal stops and continues the
 * whole process group by itself. */
static sigset_t blocked_signals(void)
{
    static const int unblocked[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(unblocked); i++)
        sigdelset(&set, unblocked[i]);
    return set;
}

struct child_capture {
    char path[PATH_MAX], manifest_link[64];
};

static _Noreturn void wait_and_exec(const struct child *child, const struct sigaction *original_sigchld,
                                    const char *path, char *const arguments[])
{
    struct child_capture capture;
    if (recv(child->socket, &capture, sizeof capture, 0) != sizeof capture)
        _exit(EXIT_FAILURE);
    setenv(CAPTURE_VARIABLE, capture.path, 1);
    setenv(MANIFEST_VARIABLE, capture.manifest_link, 1);
    sigaction(SIGCHLD, original_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
    execvp(path, arguments); /* unlike execv, this also runs a script that has no #! line */
    int cause = errno;
    send(child->socket, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

bool child_prepare(struct child *child, const char *path, char *const arguments[])
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    /* If we inherited SIGCHLD as ignored, the kernel would discard the child's exit status. */
    struct sigaction original_sigchld;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_sigchld);
    sigset_t blocked = blocked_signals();
    sigprocmask(SIG_BLOCK, &blocked, &child->original_mask);
    child->pid = fork();
    child->socket = ends[child->pid == 0];
    close(ends[child->pid != 0]);
    if (child->pid == 0)
        wait_and_exec(child, &original_sigchld, path, arguments);
    return child->pid > 0;
}

/* Drops our copies, so that the other end of a pipe sees it close as soon as the program closes it. */
static void detach_stdin_and_stdout(void)
{
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null_fd < 0)
        return;
    dup2(null_fd, STDIN_FILENO);
    dup2(null_fd, STDOUT_FILENO);
    close(null_fd);
}

int child_start(struct child *child, const char *capture_path, int manifest_fd)
{
    struct child_capture capture = {0};
    g_autofree char *link = os_descriptor_link(manifest_fd);
    g_strlcpy(capture.path, capture_path, sizeof capture.path);
    g_strlcpy(capture.manifest_link, link, sizeof capture.manifest_link);
    int cause = 0;
    send(child->socket, &capture, sizeof capture, MSG_NOSIGNAL);
    if (recv(child->socket, &cause, sizeof cause, 0) == sizeof cause) {
        child_cancel(child);
        return cause;
    }
    close(child->socket);
    detach_stdin_and_stdout();
    return 0;
}

void child_cancel(struct child *child)
{
    close(child->socket);
    waitpid(child->pid, NULL, 0);
}

/* Forwards only the signals that the program has not already received. It gets the terminal's signals, and those that
 * it sends to its own process group, directly. The kernel sends an alarm, or a session leader's hang-up, only to us. */
static bool should_forward(const struct child *child, const siginfo_t *signal)
{
    enum signal_sender sender = os_signal_sender(signal);
    if (sender == SENT_BY_KERNEL)
        return signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return sender == SENT_BY_PROCESS && signal->si_pid != child->pid && signal->si_pid != getpid();
}

int child_wait(struct child *child, void (*periodic_task)(void))
{
    const struct timespec period = {.tv_nsec = 100000000};
    sigset_t blocked = blocked_signals();
    int status = 0;
    while (waitpid(child->pid, &status, WNOHANG) == 0) {
        if (periodic_task)
            periodic_task();
        siginfo_t signal;
        if (sigtimedwait(&blocked, &signal, periodic_task ? &period : NULL) < 0 || !should_forward(child, &signal))
            continue;
        if (signal.si_code == SI_QUEUE)
            sigqueue(child->pid, signal.si_signo, signal.si_value);
        else
            kill(child->pid, signal.si_signo);
    }
    /* Discard pending signals, so that the one that ended the program does not also end the export. */
    while (sigtimedwait(&blocked, NULL, &(struct timespec){0}) > 0) {
    }
    return status;
}

int child_propagate_status(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    os_disable_core_dump(); /* our core file would overwrite the program's */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
