#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "tool/process/memory.h"
#include "tool/process/stop.h"

#define TIMEOUT_NS 60000000000u
enum { ROUNDS = 40, ENDED_WELL = 7 };

static atomic_int signal_count, thread_count;

static void count_signal(int number G_GNUC_UNUSED)
{
    signal_count++;
}

static void *count_thread(void *argument)
{
    thread_count++;
    return argument;
}

static void mask_signal(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    pthread_sigmask(how, &set, NULL);
}

static void *start_threads(void *argument)
{
    mask_signal(SIG_UNBLOCK);
    for (pthread_t thread; pthread_create(&thread, NULL, count_thread, NULL) == 0;)
        pthread_join(thread, NULL);
    return argument;
}

static void run_child(int input, int expected_signals)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_t thread;
    pthread_create(&thread, NULL, start_threads, NULL);
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, input, &event);
    if (epoll_wait(poller, &event, 1, -1) != 1)
        _exit(1);
    while (signal_count < expected_signals)
        g_usleep(1000);
    _exit(ENDED_WELL);
}

static pid_t start_child(int *input, int expected_signals)
{
    if (ptrace(PTRACE_CONT, getpid(), NULL, NULL) != 0 && errno == ENOSYS)
        skip(); /* under an emulator */
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    signal(SIGRTMIN, count_signal);
    mask_signal(SIG_BLOCK);
    pid_t pid = fork();
    if (pid == 0)
        run_child(ends[0], expected_signals);
    *input = ends[1];
    return pid;
}

static int read_thread_count(const struct stopped_process *process)
{
    int count = -1;
    assert_int_equal(process_memory_read(process->memory, (uintptr_t)&thread_count, &count, sizeof count),
                     sizeof count);
    return count;
}

TEST(a_stopped_process_stands_still_and_notices_nothing)
{
    int input;
    pid_t pid = start_child(&input, ROUNDS);
    for (int round = 0; round < ROUNDS; round++) {
        struct stopped_process process;
        struct error error;
        kill(pid, SIGRTMIN);
        assert_true(process_stop(&process, pid, TIMEOUT_NS, &error));
        int count = read_thread_count(&process);
        g_autoptr(GArray) mappings = process_mappings(pid);
        for (guint i = 0; i < process.threads->len; i++) {
            const struct traced_thread *thread = &g_array_index(process.threads, struct traced_thread, i);
            assert_true(process_mapping_at(mappings, thread->pc)->is_executable);
            assert_true(process_mapping_at(mappings, thread->sp - 1)->is_writable);
        }
        g_usleep(500);
        assert_int_equal(read_thread_count(&process), count);
        process_resume(&process);
        g_usleep(500);
    }
    int status;
    assert_int_equal(write(input, "", 1), 1);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, W_EXITCODE(ENDED_WELL, 0));
}

TEST(a_suspended_process_stays_so_and_a_killed_one_is_left_to_its_parent)
{
    int input, status;
    pid_t pid = start_child(&input, 0);
    kill(pid, SIGSTOP);
    assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
    struct stopped_process process, second;
    struct error error;
    assert_true(process_stop(&process, pid, TIMEOUT_NS, &error));
    process_resume(&process);
    assert_true(process_stop(&process, pid, TIMEOUT_NS, &error));
    assert_true(g_array_index(process.threads, struct traced_thread, 0).is_suspended);
    assert_false(process_stop(&second, pid, TIMEOUT_NS, &error));
    assert_non_null(strstr(error.text, "already traced"));
    kill(pid, SIGKILL);
    process_resume(&process);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, SIGKILL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stopped_process_stands_still_and_notices_nothing),
        cmocka_unit_test(a_suspended_process_stays_so_and_a_killed_one_is_left_to_its_parent)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
