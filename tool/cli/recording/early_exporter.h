/* The process that exports for `run` starts with the program, and names addresses at idle priority until the program
 * has ended. It is a process of its own so that a fault in reading a binary cannot end `run`. It may give up at any
 * time, and the export then starts from nothing. There is at most one. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

/* Call with signals blocked. The new process closes `manifest_fd`, whose locks are the caller's. */
void early_exporter_start(const char *capture_path, int manifest_fd, const char *timeline, uint64_t max_spall_size);

/* Reaps it if it has given up. */
void early_exporter_poll(void);

/* Asks it to do what export_and_summarize does, and returns its pid for the caller to wait for. Returns 0 if there is
 * none, or it declines. If one of `signals` other than SIGCHLD comes first, returns 0 and sets `interrupt`. */
pid_t early_exporter_resume(const char *capture_path, const sigset_t *signals, int *interrupt);

/* Ends it and waits for it, unless it has been resumed. */
void early_exporter_end(void);

/* An exporter takes only SIGTERM. SIGQUIT would make it write a core file over the program's. */
void exporter_allow_termination(void);
