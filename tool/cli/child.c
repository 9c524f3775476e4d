#include "tool/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "settings/settings.h"
#include "tool/cli/linux/supervision.h"

/* Job control is left alone: the terminal stops and continues the whole group. */
static sigset_t held_signals(void)
{
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(left_alone); i++)
        sigdelset(&set, left_alone[i]);
    return set;
}

static _Noreturn void become_program(const struct child *child, const struct sigaction *on_child, const char *path,
                                     char *const arguments[])
{
    char capture_path[PATH_MAX + 1] = "";
    if (recv(child->channel, capture_path, PATH_MAX, 0) <= 0)
        _exit(EXIT_FAILURE);
    setenv(CAPTURE_VARIABLE, capture_path, 1);
    sigaction(SIGCHLD, on_child, NULL);
    sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
    execvp(path, arguments); /* which, unlike execv, runs a script that has no #! line */
    int cause = errno;
    send(child->channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

bool child_prepare(struct child *child, const char *path, char *const arguments[])
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    /* If it was left ignored, the child's status would be thrown away. */
    struct sigaction on_child;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    sigset_t held = held_signals();
    sigprocmask(SIG_BLOCK, &held, &child->original_mask);
    child->pid = fork();
    child->channel = ends[child->pid == 0];
    close(ends[child->pid != 0]);
    if (child->pid == 0)
        become_program(child, &on_child, path, arguments);
    return child->pid > 0;
}

/* Whoever is at the other end of a pipe must see it close when the program closes it. */
static void let_go_of_input_and_output(void)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0)
        return;
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close(nothing);
}

int child_start(struct child *child, const char *capture_path)
{
    int cause = 0;
    send(child->channel, capture_path, strlen(capture_path), MSG_NOSIGNAL);
    if (recv(child->channel, &cause, sizeof cause, 0) == sizeof cause) {
        child_cancel(child);
        return cause;
    }
    close(child->channel);
    let_go_of_input_and_output();
    return 0;
}

void child_cancel(struct child *child)
{
    close(child->channel);
    waitpid(child->pid, NULL, 0);
}

/* The terminal sends its signals to the program too, and the program may signal its own group. A hang-up is the
 * exception: it goes to the session's leader alone. */
static bool is_for_child_to_get(const struct child *child, const siginfo_t *signal)
{
    enum signal_sender sender = os_signal_sender(signal);
    if (sender == SENT_BY_KERNEL)
        return signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return sender == SENT_BY_PROCESS && signal->si_pid != child->pid && signal->si_pid != getpid();
}

int child_wait(struct child *child, void (*chore)(void))
{
    const struct timespec rest = {.tv_nsec = 100000000};
    sigset_t held = held_signals();
    int status = 0;
    while (waitpid(child->pid, &status, WNOHANG) == 0) {
        if (chore)
            chore();
        siginfo_t signal;
        if (sigtimedwait(&held, &signal, chore ? &rest : NULL) < 0 || !is_for_child_to_get(child, &signal))
            continue;
        if (signal.si_code == SI_QUEUE)
            sigqueue(child->pid, signal.si_signo, signal.si_value);
        else
            kill(child->pid, signal.si_signo);
    }
    /* What ended the program must not end the export. A later interrupt may. */
    while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0) {
    }
    sigset_t interrupts;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &interrupts, NULL);
    return status;
}

int child_imitate(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    os_forgo_core_dump(); /* our core would replace the program's */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
