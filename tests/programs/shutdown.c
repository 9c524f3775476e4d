#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

CALLED static void last_words(void)
{
    busy_work();
    MARK(8001);
}

CALLED static void *allocate_for_ever(void *unused)
{
    for (;;) {
        MARK(8002);
        usleep(10);
    }
    return unused;
}

CALLED static void detached_threads(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, allocate_for_ever, NULL);
        pthread_detach(thread);
    }
    last_words();
    exit(4);
}

CALLED static void exit_at_once(void)
{
    last_words();
    _exit(5);
}

CALLED static void exit_quickly(void)
{
    last_words();
    quick_exit(6);
}

CALLED static void aborts(void)
{
    last_words();
    abort();
}

CALLED static void aborts_after_many_buffers(void)
{
    for (int i = 0; i < 19; i++)
        busy_work();
    aborts();
}

CALLED static void faults(void)
{
    last_words();
    *(volatile int *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

CALLED static void count_one(volatile long *counter, size_t size)
{
    MARK(size);
    ++*counter;
}

CALLED static void *count_for_ever(void *counter)
{
    for (long i = 0; i < 5000000; i++)
        count_one(counter, 8003);
    return NULL;
}

/* Two processes of two threads each count their allocations in a file, which outlives them. */
CALLED static void counts(void)
{
    int fd = open("counts.bin", O_RDWR);
    long *counters = mmap(NULL, 4 * sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    pthread_t thread;
    CHECK(counters != MAP_FAILED);
    counters += fork() == 0 ? 2 : 0;
    pthread_create(&thread, NULL, count_for_ever, counters + 1);
    count_for_ever(counters);
}

/* Not through stdio: exit in a second handler would flush the first one's line again. */
CALLED static void say_signal(int number)
{
    const char line[] = {'g', 'o', 't', ' ', (char)('0' + number / 10), (char)('0' + number % 10), '\n'};
    CHECK(write(STDOUT_FILENO, line, sizeof line) == sizeof line);
    if (number != SIGUSR1)
        exit(40);
}

CALLED static void waits(void)
{
    signal(SIGUSR1, say_signal);
    signal(SIGTERM, say_signal);
    MARK(8001);
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    for (int i = 0; i < 600; i++)
        usleep(100000);
}

CALLED static void arm_timer(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300000}}, NULL);
}

CALLED static void timer_still_armed(void)
{
    last_words();
    puts("done");
    arm_timer();
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(detached_threads)
    SCENARIO(exit_at_once)
    SCENARIO(exit_quickly)
    SCENARIO(aborts)
    SCENARIO(aborts_after_many_buffers)
    SCENARIO(faults)
    SCENARIO(counts)
    SCENARIO(waits)
    SCENARIO(timer_still_armed)
    return 0;
}
