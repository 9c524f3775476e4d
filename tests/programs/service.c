/* Runs one command for each letter of its input, and answers each with a line. */
#include "scenario.h"

enum { BATCH = 200 };

static void *held[BATCH];

CALLED static void hold(void)
{
    for (int i = 0; i < BATCH; i++)
        KEEP(held[i] = malloc(1000));
}

CALLED static void let_go(void)
{
    for (int i = 0; i < BATCH; i++)
        free(held[i]);
}

CALLED static void serve(void)
{
    for (int i = 0; i < BATCH; i++)
        MARK(64);
}

CALLED static void leak_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        KEEP(malloc(7777));
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
}

int main(void)
{
    for (char order; read(STDIN_FILENO, &order, 1) == 1;) {
        if (order == 'h')
            hold();
        else if (order == 'l')
            let_go();
        else if (order == 's')
            serve();
        else if (order == 'c')
            leak_in_child();
        CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
    }
    return 0;
}
