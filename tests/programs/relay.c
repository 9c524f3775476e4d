/* Programs whose work passes from one process to the next. */
#include "scenario.h"

#include <stdbool.h>

UNTRACED static bool is_told_to_stop(void)
{
    return access("stop", F_OK) == 0;
}

CALLED static void by_fork(void)
{
    while (!is_told_to_stop()) {
        MARK(1001);
        usleep(500);
        if (fork() > 0)
            _exit(0);
    }
    MARK(1002);
}

CALLED static void by_exec(void)
{
    MARK(1001);
    if (!is_told_to_stop())
        execv(arguments[0], arguments);
}

/* The children end together, when their input does. With a count of 0, one ends as soon as its parent has finished. */
CALLED static void leave_children(void)
{
    long count = strtol(arguments[2], NULL, 10);
    pid_t parent = getpid();
    busy_work();
    for (long i = 0; i < (count ? count : 1); i++) {
        if (fork() > 0)
            continue;
        while (count ? read(STDIN_FILENO, &(char){0}, 1) > 0
                     : getppid() == parent && access("out.capture/names", F_OK) != 0) {
        }
        MARK(1003);
        exit(0);
    }
}

int main(int count, char **given)
{
    arguments = given;
    CHECK(count > 1);
    SCENARIO(by_fork)
    SCENARIO(by_exec)
    SCENARIO(leave_children)
    return 0;
}
