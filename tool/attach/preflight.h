/* What `attach` checks before it touches a process. Errors call the process "it". */
#pragma once

#include <sys/types.h>

#include "os/error.h"

/* Whether it exists, may be traced, and is of a kind that can be entered. */
bool preflight_check_process(pid_t pid, struct error *error);
/* Whether it is free of system call filters, other than those that this process has too. */
bool preflight_check_filters(pid_t pid, struct error *error);

/* Whether the process finds the same file at this absolute path as we do, and may read it, or enter it if it is a
 * folder. `advice` says what to do if it may not. */
bool preflight_check_path(pid_t pid, const char *path, const char *advice, struct error *error);

/* Gives the capture to the process's user, if that is another. Returns false if it cannot. */
bool preflight_lend_capture(pid_t pid, const char *capture_path, int manifest_fd, struct error *error);
/* Takes it back, so that the other user cannot change it under us. */
void preflight_reclaim_capture(const char *capture_path, int manifest_fd);

/* Whether its executable has an allocator under other names than malloc's. `run` would see that take its first memory.
 */
bool preflight_finds_linked_allocator(pid_t pid);

/* The pid that the process has in its own namespace. */
pid_t preflight_own_pid(pid_t pid);
