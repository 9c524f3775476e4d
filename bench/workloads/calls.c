/* Tiny calls and nothing else: the cost of tracing one call.  usage: calls CALLS_PER_THREAD [THREADS] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CALLED __attribute__((noinline))

CALLED static unsigned mix(unsigned x)
{
    return x * 2654435761u + 1;
}
CALLED static unsigned fold(unsigned x)
{
    return x ^ (x >> 13);
}
CALLED static unsigned step(unsigned x)
{
    return fold(mix(x)) + 1;
}
CALLED static unsigned turn(unsigned x)
{
    return step(x) + 3;
}

static void *work(void *calls)
{
    unsigned x = 1;
    for (long i = 0; i < *(long *)calls; i += 4)
        x = turn(x);
    return (void *)(size_t)x;
}

int main(int argc, char **argv)
{
    long calls = argc > 1 ? atol(argv[1]) : 1000000;
    int count = argc > 2 ? atoi(argv[2]) : 1;
    pthread_t threads[count];
    void *result = NULL;
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, &calls);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], &result);
    printf("%zu\n", (size_t)result);
    return 0;
}
