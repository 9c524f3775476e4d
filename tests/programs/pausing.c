/* Allocates, waits for a line, and allocates somewhere else. */
#include "scenario.h"

struct pair {
    long first, second;
};

CALLED static void before(void)
{
    struct pair *pair = malloc(sizeof *pair);
    KEEP(pair);
}

CALLED static void after(void)
{
    MARK(1002);
}

int main(void)
{
    before();
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    after();
    return 7;
}
