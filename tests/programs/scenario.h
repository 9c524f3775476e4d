/* Shared by the test programs. Each holds several scenarios, and its first argument picks one. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifndef _WIN32
#include <sys/wait.h>
#endif

#define CALLED __attribute__((noinline, unused))
#define UNTRACED __attribute__((no_instrument_function, unused))

/* Keeps the compiler from dropping an allocation. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* An allocation that the test finds again by its size. */
#define MARK(size)                                                                                                     \
    do {                                                                                                               \
        void *marked = malloc(size);                                                                                   \
        KEEP(marked);                                                                                                  \
        free(marked);                                                                                                  \
    } while (0)

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            printf("line %d: %s failed (errno %d)\n", __LINE__, #condition, errno);                                    \
            exit(99);                                                                                                  \
        }                                                                                                              \
    } while (0)

#define SCENARIO(name)                                                                                                 \
    if (strcmp(arguments[1], #name) == 0)                                                                              \
        name();

static char **arguments;

#ifndef _WIN32
UNTRACED static int wait_for(pid_t child)
{
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}
#endif

/* Enough events to fill several thread buffers. */
CALLED static void busy_work(void)
{
    for (int i = 0; i < 10000; i++)
        MARK(77);
}
