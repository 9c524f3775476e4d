/* Allocates, as often again as an argument says, waits for a line, and allocates somewhere else. */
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

int main(int count, char **words)
{
    before();
    for (long more = count > 1 ? strtol(words[1], NULL, 10) : 0; more > 0; more--)
        MARK(8);
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    after();
    return 7;
}
