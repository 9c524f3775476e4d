#include "tool/cli/recording/final_export.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/process.h"
#include "tool/cli/cli.h"
#include "tool/cli/exports/summary.h"
#include "tool/cli/recording/early_exporter.h"
#include "tool/cli/recording/linux/supervision.h"

/* One that was inherited as ignored, as under nohup, stays ignored. */
static sigset_t interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, numbers[i]);
    }
    return set;
}

/* Returns the signal that interrupted the export, or 0. */
static int wait_for(pid_t exporter, const sigset_t *awaited, bool watches_program, int *status)
{
    const struct timespec period = {.tv_nsec = 100000000};
    int interrupt = 0;
    while (waitpid(exporter, status, WNOHANG) == 0) {
        int number = sigtimedwait(awaited, NULL, watches_program ? &period : NULL);
        if (number < 0 && watches_program)
            number = os_signal_pending_in_program(awaited);
        if (number > 0 && number != SIGCHLD) {
            interrupt = number;
            kill(exporter, SIGTERM);
            kill(exporter, SIGCONT);
        }
    }
    return interrupt;
}

static void say_stopped(int number, const char *capture_path, const char *timeline)
{
    /* The exporter's progress line may still be there. */
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    g_autofree char *cause = os_signal_name(number) ? g_strconcat("SIG", os_signal_name(number), NULL)
                                                    : g_strdup_printf("signal %d", number);
    g_autofree char *capture = summary_shell_path(capture_path);
    g_autofree char *output = summary_shell_path(timeline ? timeline : "FILE.spall");
    cli_say("the %s was stopped by %s, and no timeline was written; to make it, run: spall-alloc export %s -o %s",
            timeline ? "export" : "summary", cause, capture, output);
}

bool final_export(enum export_owner owner, const char *capture_path, const char *timeline, uint64_t max_spall_size)
{
    sigset_t awaited = interrupts();
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    /* A signal that is pending already was meant for the program, and not for the export. */
    bool watches_program = owner == EXPORT_FOR_LINKED_PROGRAM && !os_signal_pending_in_program(&awaited);
    int interrupt = 0;
    pid_t exporter = early_exporter_resume(capture_path, &awaited, &interrupt);
    if (interrupt) {
        say_stopped(interrupt, capture_path, timeline);
        return true;
    }
    if (exporter == 0 && (exporter = fork()) == 0) {
        exporter_allow_termination();
        exit(!export_and_summarize(capture_path, timeline, max_spall_size));
    }
    if (exporter < 0)
        return export_and_summarize(capture_path, timeline, max_spall_size);
    int status = 0;
    interrupt = wait_for(exporter, &awaited, watches_program, &status);
    if (WIFSIGNALED(status))
        say_stopped(interrupt ? interrupt : WTERMSIG(status), capture_path, timeline);
    return WIFSIGNALED(status) || status == 0;
}
