/* Threads that call, allocate, and are all alive at once.  Ends by printing its peak resident size to
 * standard error.  usage: crowd THREADS LIVE_BLOCKS */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_barrier_t all_done;
static void *volatile sink;

__attribute__((noinline)) static void allocate(size_t size)
{
    void *volatile block = malloc(size);
    free(block);
}

static void *work(void *unused)
{
    for (int i = 0; i < 100000; i++) /* enough to fill any buffer of a thread's */
        allocate(16 + i % 64 * 8);
    pthread_barrier_wait(&all_done);
    return unused;
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 1;
    for (long left = argc > 2 ? atol(argv[2]) : 0; left > 0; left--)
        sink = malloc(16);
    pthread_t threads[count];
    pthread_barrier_init(&all_done, NULL, count);
    for (int i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);

    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            fputs(line, stderr);
    return 0;
}
