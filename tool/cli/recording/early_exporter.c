/* `run` sends one byte when the program has ended. The exporter answers with one if it goes on to export, and
 * otherwise shuts the socket down. */
#include "tool/cli/recording/early_exporter.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "os/clock.h"
#include "tool/capture/new_file.h"
#include "tool/cli/exports/destination.h"
#include "tool/cli/exports/summary.h"
#include "tool/cli/recording/early_names.h"
#include "tool/cli/recording/linux/idle_work.h"

enum {
    MS = 1000000,
    TICK_MS = 10,
    /* After this long the time saved no longer matters, and the memory is better freed. */
    MAX_RUN_MS = 60000,
    /* A pause lasts this many times as long as opening the capture took, */
    PAUSE_PER_OPENING = 20,
    /* and at least one part in this many of the run so far. */
    RUN_PER_PAUSE = 16,
    /* A thread is starved if it runs for less than two ticks in this many. */
    STARVED_TICKS = 10,
    /* A smaller timeline is written quickly in any case. */
    MIN_PREPARED_SIZE = 32 << 20,
};

struct update {
    struct early_names *early;
    int socket;
    const char *timeline; /* or NULL */
    uint64_t max_spall_size;
    uint64_t opening_ns;
};

static struct {
    pid_t pid; /* 0 if there is none to wait for */
    int socket;
    char *capture_path;
} exporter;

/* Returns POLLIN once the other side has sent its byte, with POLLHUP if it is gone. */
static int await(int socket, uint64_t milliseconds)
{
    struct pollfd watched = {socket, POLLIN, 0};
    return poll(&watched, 1, (int)MIN(milliseconds, MAX_RUN_MS)) > 0 ? watched.revents : 0;
}

/* The socket would stay open until a starved thread has had its turn to end. */
static _Noreturn void give_up(int socket)
{
    shutdown(socket, SHUT_RDWR);
    _exit(EXIT_SUCCESS);
}

static void *update_when_idle(void *context)
{
    struct update *update = context;
    if (!idle_work_lower_priority())
        return NULL;
    update->opening_ns = early_names_update(update->early);
    uint64_t size = MIN(early_names_timeline_size(update->early), update->max_spall_size);
    if (size >= MIN_PREPARED_SIZE && update->timeline && destination_is_file(update->timeline))
        while (!await(update->socket, 0) && new_file_grow_early(update->timeline, size)) {
        }
    return NULL;
}

static bool ends_within_tick(pthread_t thread)
{
    int64_t deadline_us = g_get_real_time() + TICK_MS * 1000;
    const struct timespec deadline = {deadline_us / G_USEC_PER_SEC, deadline_us % G_USEC_PER_SEC * 1000};
    return pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT;
}

/* Of the whole process, which is nearly all the working thread's. */
static uint64_t processor_ms(void)
{
    return (uint64_t)clock() / (CLOCKS_PER_SEC / 1000);
}

/* The priority of a thread usually cannot be raised again, so each update has a thread of its own. Once `run` is
 * waiting, a thread that other programs keep from running is not worth waiting for. */
static void run_update(int socket, struct update *update)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, update_when_idle, update) != 0)
        give_up(socket);
    uint64_t waited_ticks = 0, used_ms = 0;
    while (!ends_within_tick(thread)) {
        int events = await(socket, 0);
        if (events & POLLHUP)
            give_up(socket);
        if (!events || idle_work_restore_priority() || waited_ticks++ % STARVED_TICKS != 0)
            continue;
        if (waited_ticks > 1 && processor_ms() - used_ms < 2 * TICK_MS)
            give_up(socket);
        used_ms = processor_ms();
    }
}

/* Returns when the program has ended. */
static struct names *name_early(int socket, const char *capture_path, const char *timeline, uint64_t max_spall_size)
{
    unsigned processors = idle_work_prepare();
    if (processors < 2)
        give_up(socket);
    struct update update = {early_names_new(capture_path), socket, timeline, max_spall_size, 0};
    const uint64_t start_ms = os_monotonic_ns() / MS;
    for (uint64_t pause_ms = TICK_MS; !await(socket, pause_ms);) {
        uint64_t run_ms = os_monotonic_ns() / MS - start_ms;
        if (run_ms > MAX_RUN_MS)
            give_up(socket);
        if (idle_work_has_processor(processors))
            run_update(socket, &update);
        pause_ms = MAX(TICK_MS, MAX(run_ms / RUN_PER_PAUSE, update.opening_ns * PAUSE_PER_OPENING / MS));
    }
    return early_names_finish(update.early);
}

void exporter_allow_termination(void)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGTERM);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

static _Noreturn void serve(int socket, const char *capture_path, const char *timeline, uint64_t max_spall_size)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    struct names *names = name_early(socket, capture_path, timeline, max_spall_size);
    char byte;
    /* Discards a pending SIGTERM, which was sent to the program's process group. */
    signal(SIGTERM, SIG_IGN);
    exporter_allow_termination();
    if (!names || recv(socket, &byte, 1, 0) != 1 || send(socket, &byte, 1, MSG_NOSIGNAL) != 1)
        give_up(socket);
    exit(!export_and_summarize_with(names, capture_path, timeline, max_spall_size));
}

void early_exporter_start(const char *capture_path, int manifest_fd, const char *timeline, uint64_t max_spall_size)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = fork();
    close(ends[pid != 0]);
    if (pid == 0) {
        close(manifest_fd);
        serve(ends[1], capture_path, timeline, max_spall_size);
    }
    if (pid < 0) {
        close(ends[0]);
        return;
    }
    exporter.pid = pid;
    exporter.socket = ends[0];
    exporter.capture_path = g_strdup(capture_path);
}

static pid_t forget(void)
{
    pid_t pid = exporter.pid;
    close(exporter.socket);
    g_clear_pointer(&exporter.capture_path, g_free);
    exporter.pid = 0;
    return pid;
}

void early_exporter_poll(void)
{
    if (exporter.pid && waitpid(exporter.pid, NULL, WNOHANG) != 0)
        forget();
}

pid_t early_exporter_resume(const char *capture_path, const sigset_t *signals, int *interrupt)
{
    char byte = 0;
    if (!exporter.pid)
        return 0;
    /* It may have been stopped with the program's process group, and not continued with the program. */
    kill(exporter.pid, SIGCONT);
    /* What it has read may be in the capture, under a path that is no longer right. */
    bool is_asked =
        strcmp(capture_path, exporter.capture_path) == 0 && send(exporter.socket, &byte, 1, MSG_NOSIGNAL) == 1;
    while (is_asked && !*interrupt) {
        if (await(exporter.socket, TICK_MS)) {
            if (recv(exporter.socket, &byte, 1, 0) == 1)
                return forget();
            break;
        }
        int number = sigtimedwait(signals, NULL, &(struct timespec){0});
        *interrupt = number > 0 && number != SIGCHLD ? number : 0;
    }
    kill(exporter.pid, SIGKILL);
    return 0;
}

void early_exporter_end(void)
{
    if (!exporter.pid)
        return;
    kill(exporter.pid, SIGKILL);
    waitpid(forget(), NULL, 0);
}
