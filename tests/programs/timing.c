/* Prints bounds, by CLOCK_MONOTONIC, on when timed() began and on how long it took. */
#include "scenario.h"

#include <time.h>

static long long inner;

UNTRACED static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

CALLED static void timed(long long duration)
{
    long long start = now();
    while ((inner = now() - start) < duration)
        usleep(1000);
}

int main(int count, char **words)
{
    long long start = now();
    timed(1000000000);
    printf("%lld %lld %lld\n", start, inner, now() - start);
    fflush(stdout);
    if (count > 1 && strcmp(words[1], "die") == 0)
        abort();
    return 0;
}
