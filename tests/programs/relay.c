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

/* The child has exited when its parent does, but the kernel is still freeing its memory. */
CALLED static void leave_a_large_child(void)
{
    const size_t size = 256 << 20;
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        void *block = memset(malloc(size), 1, size);
        KEEP(block);
        CHECK(write(ends[1], "", 1) == 1);
        exit(0);
    }
    CHECK(read(ends[0], &(char){0}, 1) == 1);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/exe", child);
    while (access(path, F_OK) == 0) {
    }
}

#ifdef LOADS_SLOWLY
/* Runs before any library's constructor, the profiler's included. */
UNTRACED static void wait_to_be_let_in(void)
{
    while (!is_told_to_stop())
        usleep(1000);
}
__attribute__((used, section(".preinit_array"))) static void (*const at_start)(void) = wait_to_be_let_in;
#endif

int main(int count, char **given)
{
    arguments = given;
    CHECK(count > 1);
    SCENARIO(by_fork)
    SCENARIO(by_exec)
    SCENARIO(leave_children)
    SCENARIO(leave_a_large_child)
    return 0;
}
