/* LONG_NAME and the symbol of odd_name come from the command line. */
#include "scenario.h"

#ifndef LONG_NAME
#define LONG_NAME short_name
#endif

CALLED void odd_name(void)
{
    MARK(10001);
}

CALLED static void LONG_NAME(void)
{
    MARK(10002);
}

static inline __attribute__((always_inline)) void inlined_helper(void)
{
    MARK(10003);
}

CALLED static void static_host(void)
{
    inlined_helper();
    void *block = calloc(1, 10004);
    KEEP(block);
    block = realloc(block, 10005);
    KEEP(block);
    free(block);
}

int main(void)
{
    odd_name();
    LONG_NAME();
    static_host();
    return 0;
}
