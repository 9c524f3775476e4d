/* A server's loop, in which one request is slow; and other calls whose durations are easy to get wrong. */
#include <pthread.h>
#include <signal.h>

#include "scenario.h"

#ifdef WITH_API
#include <spall_alloc.h>
#endif

enum { REQUESTS = 3000, SLOW_ONE = 2500 };
static volatile int sum;

CALLED static void parse(void)
{
    MARK(301);
}

CALLED static void rehash(void)
{
    usleep(300000);
}

CALLED static void request(int number)
{
#ifdef WITH_API
    SPALL_SCOPE("serving");
#endif
    parse();
    if (number == SLOW_ONE)
        rehash();
}

CALLED static void serve(void)
{
    for (int i = 0; i < REQUESTS; i++)
        request(i);
}

/* The example from the first requests has left a small ring before the last ones, which are too few for a new review.
 */
CALLED static void flood(void)
{
    for (int i = 0; i < 1100; i++)
        request(i);
    for (int i = 0; i < 5; i++)
        busy_work();
    for (int i = 0; i < 900; i++)
        request(i);
}

CALLED static void killed(void)
{
    serve();
    raise(SIGKILL);
}

static pthread_barrier_t served;

static void *serve_and_stay(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int i = 0; i < 100; i++)
        request(i);
    pthread_barrier_wait(&served);
    pause();
    return unused;
}

CALLED static void threads(void)
{
    pthread_t thread;
    pthread_barrier_init(&served, NULL, 2);
    pthread_create(&thread, NULL, serve_and_stay, NULL);
    serve();
    pthread_barrier_wait(&served);
}

CALLED static void lookup(int number)
{
    sum += number;
    if (number == 99999)
        usleep(20000);
}

CALLED static void hot(void)
{
    for (int i = 0; i < 100000; i++)
        lookup(i);
}

/* The parent's call is short, and the piece that the child inherits is long. */
CALLED static pid_t spawn(void)
{
    pid_t child = fork();
    if (child == 0)
        rehash();
    return child;
}

CALLED static void forks(void)
{
    pid_t child = spawn();
    if (child)
        wait_for(child);
}

CALLED static void idle(void)
{
    for (int i = 0; i < 5; i++) {
        parse();
        usleep(3000);
    }
}

CALLED static void nest(int depth)
{
    if (depth > 0)
        nest(depth - 1);
    else
        MARK(302);
    sum++;
}

CALLED static void cut_short(void)
{
    MARK(303);
    nest(1100);
    MARK(303);
}

int main(int argc, char **argv)
{
    arguments = argv;
    SCENARIO(serve)
    SCENARIO(flood)
    SCENARIO(killed)
    SCENARIO(threads)
    SCENARIO(hot)
    SCENARIO(forks)
    SCENARIO(idle)
    SCENARIO(cut_short)
    return argc < 2;
}
