/* Programs that are watched by another tool, or that confine themselves. */
#include "scenario.h"

#include <pthread.h>
#include <sys/mman.h>

static long status_kib(const char *field)
{
    static char text[8192];
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status && fread(text, 1, sizeof text - 1, status) > 0);
    fclose(status);
    return strtol(strstr(text, field) + strlen(field), NULL, 10);
}

CALLED static void *allocate(void *unused)
{
    for (int i = 0; i < 5000; i++) {
        MARK(8101);
        void *zeroed = calloc(1, 20);
        KEEP(zeroed);
        free(zeroed);
    }
    return unused;
}

static void run_threads(int count)
{
    pthread_t threads[16];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &small, allocate, NULL) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

CALLED static void race_free(void)
{
    run_threads(3);
}

static int shared;

CALLED static void *race(void *unused)
{
    MARK(8102);
    shared++;
    MARK(8102);
    return unused;
}

CALLED static void racy(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, race, NULL);
    race(NULL);
    pthread_join(thread, NULL);
    KEEP(&shared);
}

/* Prints how much memory is locked at the end. */
CALLED static void lock_memory(void)
{
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    run_threads(8);
    void *block = malloc(2 << 20);
    CHECK(block);
    printf("%ld\n", status_kib("VmLck:"));
    free(block);
}

int main(int count, char **words)
{
    CHECK(count == 2);
    arguments = words;
    SCENARIO(race_free)
    SCENARIO(racy)
    SCENARIO(lock_memory)
    return 0;
}
