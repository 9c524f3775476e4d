#include "tool/cli/recording/attach_worker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "format/file_names.h"
#include "os/clock.h"
#include "os/file.h"
#include "tool/attach/preflight.h"
#include "tool/attach/target.h"
#include "tool/capture/formatting.h"
#include "tool/cli/recording/leaks.h"
#include "tool/cli/recording/linux/outside_process.h"
#include "tool/cli/recording/supervisor.h"

enum { POLL_MS = 20, NS_PER_MS = 1000000, MIN_WAIT_NS = 2000000000 };

static int command_socket;
static struct attach_request request;

static bool wait_for_command(int milliseconds)
{
    return poll(&(struct pollfd){command_socket, POLLIN, 0}, 1, milliseconds) != 0;
}

static bool is_cancelled(void)
{
    return wait_for_command(0);
}

static bool is_command_dead(void)
{
    return poll(&(struct pollfd){command_socket, 0, 0}, 1, 0) != 0;
}

static bool leave_process(const struct attach_job *job, pid_t pid, struct error *error)
{
    struct request_route route = job->route;
    route.pid = pid;
    request.action = ATTACH_END;
    return request_send(&route, &request, error);
}

static bool begin(const struct attach_job *job)
{
    struct request_route route = job->route;
    route.is_cancelled = is_cancelled;
    request.action = ATTACH_BEGIN;
    request.has_linked_allocator = preflight_finds_linked_allocator(route.pid);
    request.settings = supervisor.settings;
    g_strlcpy(request.capture, supervisor.directory.capture, sizeof request.capture);
    struct error error;
    if (request_send(&route, &request, &error))
        return true;
    cli_say("cannot attach to %d: %s", (int)route.pid, is_cancelled() ? "interrupted" : error.text);
    /* The recording is open if it was the patching that failed. */
    if (request.answer == ANSWER_DONE)
        leave_process(job, route.pid, &error);
    return false;
}

/* False if the process has ended, or has called exec. */
static bool wait_for_end(const struct attach_job *job)
{
    uint64_t start_ns = os_monotonic_ns();
    struct target target;
    struct error unused;
    target_open(&target, job->route.pid, 0, &unused);
    while (target.memory >= 0 && target_is_current(&target)) {
        uint64_t passed_ns = os_monotonic_ns() - start_ns;
        uint64_t left_ns = job->duration_ns ? job->duration_ns - MIN(passed_ns, job->duration_ns) : UINT64_MAX;
        if (left_ns == 0 || wait_for_command((int)MIN(left_ns / NS_PER_MS + 1, POLL_MS)))
            break;
    }
    bool still_runs = target.memory >= 0 && target_is_current(&target);
    target_close(&target);
    return still_runs;
}

static bool is_recording(int image, struct image_header *header)
{
    *header = (struct image_header){0};
    os_read_at(image, header, sizeof *header, 0);
    return header->end_kind == END_UNKNOWN && os_file_is_locked(image, FILE_LOCK_IN_USE);
}

static bool has_library(pid_t pid)
{
    struct target target;
    struct error unused;
    bool is_loaded = target_open(&target, pid, 0, &unused) && target.library_name;
    target_close(&target);
    return is_loaded;
}

static bool report_failure(pid_t pid, const struct error *error)
{
    if (request.answer == ANSWER_DONE)
        cli_say("the patches of --trace stay in %d, where they record nothing: %s; attaching again removes them",
                (int)pid, error->text);
    else
        cli_say("cannot leave %d: %s. It runs on with its recording paused; attaching again ends that", (int)pid,
                error->text);
    return false;
}

/* A child that has only just been forked has no header yet. A process that is ending, or is in exec, holds its image
 * until its memory has been freed. Both are waited for. */
static bool leave_image(const struct attach_job *job, int image)
{
    uint64_t start_ns = os_monotonic_ns();
    g_autoptr(GArray) namespaces = NULL;
    struct error error = {"it was not found"};
    request.answer = ANSWER_FAILED;
    for (struct image_header header; is_recording(image, &header); g_usleep(1000)) {
        pid_t pid = (pid_t)outside_process_find(image, &header, &namespaces);
        if (pid && leave_process(job, pid, &error))
            return true;
        if ((pid && has_library(pid)) || os_monotonic_ns() - start_ns > MAX(job->route.timeout_ns, MIN_WAIT_NS))
            return report_failure(pid ? pid : (pid_t)header.pid, &error);
    }
    return true;
}

/* Returns how many images were new. */
static unsigned leave_new_images(const struct attach_job *job, GHashTable *seen, bool *has_failed)
{
    unsigned count = 0;
    g_autoptr(GDir) listing = supervisor_find_capture() ? g_dir_open(supervisor.directory.capture, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!has_suffix(name, IMAGE_SUFFIX) || !g_hash_table_add(seen, g_strdup(name)))
            continue;
        g_autofree char *path = g_build_filename(supervisor.directory.capture, name, NULL);
        int image = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (image < 0)
            continue;
        *has_failed |= !leave_image(job, image);
        close(image);
        count++;
    }
    return count;
}

void attach_pause_recording(void)
{
    int fd = supervisor.directory.manifest_fd;
    struct control control;
    os_read_at(fd, &control, sizeof control, offsetof(struct manifest, control));
    control.is_paused = true;
    control.version += CONTROL_STEP;
    os_write_at(fd, &(struct os_bytes){&control, sizeof control}, 1, offsetof(struct manifest, control));
}

static bool leave(const struct attach_job *job)
{
    /* From now on, a forked child does not join the recording. */
    uint64_t now = os_monotonic_ns();
    os_write_at(supervisor.directory.manifest_fd, &(struct os_bytes){&now, sizeof now}, 1,
                offsetof(struct manifest, first_end_ns));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool has_failed = false;
    while (leave_new_images(job, seen, &has_failed) > 0) {
    }
    /* The capture may have been deleted. */
    struct error unused;
    if (g_hash_table_size(seen) == 0)
        leave_process(job, job->route.pid, &unused);
    if (has_failed)
        attach_pause_recording();
    return !has_failed;
}

static int work(const struct attach_job *job)
{
    if (!begin(job))
        return STATUS_BAD_INPUT;
    send(command_socket, "", 1, MSG_NOSIGNAL);
    /* A process that exits has itself scanned. */
    struct error error;
    if (wait_for_end(job) && supervisor.settings.scans_for_leaks && !is_command_dead() && supervisor_find_capture() &&
        !leaks_scan_running(supervisor.directory.capture, &error))
        cli_say("%s", error.text);
    return leave(job) ? STATUS_DONE : STATUS_BAD_INPUT;
}

bool attach_worker_start(struct attach_worker *worker, const struct attach_job *job)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    worker->pid = fork();
    worker->socket = command_socket = ends[worker->pid == 0];
    close(ends[worker->pid != 0]);
    if (worker->pid != 0)
        return worker->pid > 0;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    _exit(work(job));
}
