/* The process that `run` starts. It is forked first and waits, because its pid is part of the recording's name. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int channel;
    sigset_t original_mask;
};

/* From here until child_wait returns, signals are held for the child. On failure errno has the cause. */
bool child_prepare(struct child *child, const char *path, char *const arguments[]);

/* Lets it exec, into the given capture. Returns 0, or exec's errno. */
int child_start(struct child *child, const char *capture_path);
void child_cancel(struct child *child);

/* Passes signals on until it ends, and returns its wait status. `chore`, if given, is done ten times a second. */
int child_wait(struct child *child, void (*chore)(void));

/* Returns the exit status to end with, or dies of the signal that the child died of. */
int child_imitate(int wait_status);
