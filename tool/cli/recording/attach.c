#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/file.h"
#include "settings/quantity.h"
#include "tool/attach/preflight.h"
#include "tool/capture/formatting.h"
#include "tool/cli/recording/attach_worker.h"
#include "tool/cli/recording/program.h"
#include "tool/cli/recording/supervisor.h"
#include "tool/cli/recording/trace_check.h"
#include "tool/process/memory.h"
#include "tool/process/proc_files.h"

static bool read_job(const struct invocation *invocation, struct attach_job *job)
{
    uint64_t pid = 0;
    struct error error;
    if (invocation->operand_count != 1) {
        cli_say("attach needs the pid of one process, as in: %s", invocation->command->example);
        return false;
    }
    if (!parse_whole_number(invocation->operands[0], &pid, &error) || pid == 0 || pid > INT32_MAX) {
        cli_say("bad pid '%.80s': attach needs the number of a process, as from pidof", invocation->operands[0]);
        return false;
    }
    job->route.pid = (pid_t)pid;
    if (!flag_quantity(invocation, "for", parse_duration, &job->duration_ns) ||
        !flag_quantity(invocation, "timeout", parse_duration, &job->route.timeout_ns))
        return false;
    const char *zero = cli_flag(invocation, "for") && !job->duration_ns ? "for"
                       : job->route.timeout_ns                          ? NULL
                                                                        : "timeout";
    if (zero)
        cli_say("bad --%s '%s': it must be more than 0", zero, cli_flag(invocation, zero));
    return !zero;
}

/* The name by which it was started. A process may have changed its title since, or lost its file. */
static char *program_name(pid_t pid)
{
    g_autofree char *path = process_started_as(pid);
    if (path[0] && !g_str_has_prefix(path, "/proc/") && !g_str_has_prefix(path, "/dev/fd/"))
        return g_strdup(short_path(path));
    char *name = proc_read(pid, "comm", NULL);
    return name ? g_strchomp(name) : g_strdup("unknown");
}

static bool check_patterns(pid_t pid, struct error *error)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", (int)proc_live_thread(pid));
    g_autofree char *path = g_file_read_link(link, NULL);
    /* The path gives the messages a name, and leads to debug files; but the file may have been replaced. */
    struct stat running;
    bool is_same =
        path && stat(link, &running) == 0 && os_path_is(path, &(struct os_file_id){running.st_dev, running.st_ino});
    return trace_check(is_same ? path : link, supervisor.settings.traced, error);
}

static bool create_capture(pid_t pid, struct error *error)
{
    struct capture_directory *directory = &supervisor.directory;
    g_autofree char *name = program_name(pid);
    if (!supervisor_create_capture(name, pid, preflight_own_pid(pid), OBSTACLE_NONE, error))
        return false;
    os_file_lock(directory->manifest_fd, FILE_LOCK_ATTACHED);
    if (preflight_check_path(pid, directory->folder, "give -o a folder that it can enter", error) &&
        preflight_lend_capture(pid, directory->capture, directory->manifest_fd, error))
        return true;
    capture_directory_remove(AT_FDCWD, directory->capture);
    return false;
}

static sigset_t block_interrupts(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGCHLD);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&set, SIGHUP);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

static void announce(const struct attach_job *job)
{
    if (job->duration_ns)
        cli_say("attached to %d; recording for %s", (int)job->route.pid,
                format_duration((double)job->duration_ns).text);
    else
        cli_say("attached to %d; recording until Ctrl-C", (int)job->route.pid);
}

/* Returns the worker's wait status. */
static int supervise(const struct attach_worker *worker, const struct attach_job *job, const sigset_t *awaited,
                     bool *has_begun)
{
    int status = 0;
    for (bool has_ended = false; !has_ended;) {
        int number = sigtimedwait(awaited, NULL, &(struct timespec){.tv_nsec = *has_begun ? 100000000 : 2000000});
        if (number > 0 && number != SIGCHLD)
            shutdown(worker->socket, SHUT_WR);
        has_ended = waitpid(worker->pid, &status, WNOHANG) != 0;
        char byte;
        if (!*has_begun && recv(worker->socket, &byte, 1, MSG_DONTWAIT) == 1) {
            *has_begun = true;
            announce(job);
            supervisor_start(job->route.pid);
        }
        if (*has_begun && !has_ended)
            supervisor_poll();
    }
    /* A second Ctrl-C while it was leaving is not meant for the export. */
    while (sigtimedwait(awaited, NULL, &(struct timespec){0}) > 0) {
    }
    return status;
}

static int record(const struct attach_job *job, const sigset_t *awaited)
{
    struct capture_directory *directory = &supervisor.directory;
    struct attach_worker worker;
    bool has_begun = false;
    int status = W_EXITCODE(STATUS_BAD_INPUT, 0);
    if (attach_worker_start(&worker, job))
        status = supervise(&worker, job, awaited, &has_begun);
    else
        cli_say("cannot start a process: %s", g_strerror(errno));
    if (WIFSIGNALED(status)) {
        attach_pause_recording();
        cli_say("the process that was to leave %d was killed, so the recording is only paused; attaching again ends it",
                (int)job->route.pid);
    }
    os_file_unlock(directory->manifest_fd, FILE_LOCK_ATTACHED);
    if (supervisor_find_capture())
        preflight_reclaim_capture(directory->capture, directory->manifest_fd);
    if (has_begun) {
        supervisor_stop(0);
        supervisor_export();
    } else {
        capture_directory_remove(AT_FDCWD, directory->capture);
    }
    return status == 0 ? STATUS_DONE : STATUS_BAD_INPUT;
}

int attach_main(struct invocation *invocation)
{
    struct attach_job job = {0};
    struct error error;
    if (!read_job(invocation, &job))
        return STATUS_BAD_INPUT;
    if (!supervisor_read_settings(invocation, &error))
        return cli_fail(invocation, "%s", error.text);
    g_autofree char *library = program_find_library(&error);
    if (!library)
        return cli_fail(invocation, "%s", error.text);
    job.route.library = library;
    pid_t pid = job.route.pid;
    if (preflight_check_process(pid, &error) &&
        (cli_flag(invocation, "ignore-seccomp") || preflight_check_filters(pid, &error)) &&
        request_check(&job.route, &error) && check_patterns(pid, &error)) {
        sigset_t awaited = block_interrupts();
        if (create_capture(pid, &error))
            return record(&job, &awaited);
    }
    return cli_fail(invocation, "cannot attach to %d: %s", (int)pid, error.text);
}
