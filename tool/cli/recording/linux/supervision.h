/* The Linux-specific parts of starting a program, waiting for it and reporting how it ended. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* The path of the running command, which the caller frees, or NULL. */
char *os_command_path(void);

/* Whether the file at `path` would gain privileges when run. The loader does not preload our library then. */
bool os_gains_privileges(const char *path);
/* Whether the loader finds a library of this name. */
bool os_can_preload(const char *library);

enum signal_sender { SENT_BY_KERNEL, SENT_BY_PROCESS, SENT_FOR_OTHER_CAUSE };
enum signal_sender os_signal_sender(const siginfo_t *signal);

/* Stops this process from writing a core file. */
void os_disable_core_dump(void);

/* A path by which other processes can open the file behind our descriptor, wherever it is moved. The caller frees it.
 */
char *os_descriptor_link(int fd);
/* Where the file behind a descriptor is now, which the caller frees. NULL if it was deleted, or cannot be found. */
char *os_descriptor_path(int fd);

/* For the command that a linked program runs at exit: one of `signals` that was sent to that program alone, and that
 * waits there because it is blocked. Otherwise 0. */
int os_signal_pending_in_program(const sigset_t *signals);
