/* Fills a timeline in several ways. */
#include <pthread.h>

#include "scenario.h"

CALLED static void small(void)
{
    MARK(16);
}

CALLED static void medium(void)
{
    MARK(3000);
}

CALLED static void huge(void)
{
    MARK(50000000);
}

CALLED static void no_allocation(void)
{
    KEEP(0);
}

CALLED static void *work(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++) {
        small();
        no_allocation();
        if (i % 10 == 0)
            medium();
    }
    return NULL;
}

CALLED static void rest(void)
{
    usleep(1000);
}

CALLED static void mixed(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, (void *)1000) == 0);
    work((void *)2000);
    huge();
    CHECK(pthread_join(thread, NULL) == 0);
    rest();
}

CALLED static void long_run(void)
{
    work((void *)40000);
}

static pthread_barrier_t all_started;

CALLED static void *meet(void *unused)
{
    work((void *)1);
    pthread_barrier_wait(&all_started);
    return unused;
}

/* Ten rounds of 30 threads at once. */
CALLED static void threads(void)
{
    pthread_t started[30];
    pthread_barrier_init(&all_started, NULL, 30);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 30; i++)
            CHECK(pthread_create(&started[i], NULL, meet, NULL) == 0);
        for (int i = 0; i < 30; i++)
            CHECK(pthread_join(started[i], NULL) == 0);
    }
}

UNTRACED int main(int count, char **given)
{
    CHECK(count > 1);
    arguments = given;
    SCENARIO(mixed)
    SCENARIO(long_run)
    SCENARIO(threads)
    return 0;
}
