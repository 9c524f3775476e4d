/* The process that `run` starts. It is forked first and waits to exec, because the recording's name may contain its
 * pid. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int socket;
    sigset_t original_mask;
};

/* Forks the child, and blocks signals so that child_wait can forward them. On failure errno has the cause. */
bool child_prepare(struct child *child, const char *path, char *const arguments[]);

/* Tells the child to exec the program, and to record into the given capture. Returns 0, or exec's errno. */
int child_start(struct child *child, const char *capture_path, int manifest_fd);
void child_cancel(struct child *child);

/* Forwards signals to the child until it ends, and returns its wait status. Calls `periodic_task`, if it is not NULL,
 * ten times a second. */
int child_wait(struct child *child, void (*periodic_task)(void));

/* Returns the child's exit status. If a signal killed the child, kills this process with the same signal instead. */
int child_propagate_status(int wait_status);
