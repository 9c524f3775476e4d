/* What the command must know of the system to start a program, wait for it and say how it ended. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* The path of the running command, as a new string; or NULL. */
char *os_command_path(void);

/* Whether the file at `path` would run with more rights than ours, so that the loader would not preload into it. */
bool os_gains_privileges(const char *path);
/* Whether the loader finds a library of this name. */
bool os_can_preload(const char *library);

enum signal_sender { SENT_BY_KERNEL, SENT_BY_PROCESS, SENT_FOR_OTHER_CAUSE };
enum signal_sender os_signal_sender(const siginfo_t *signal);

/* This process will leave no core file. */
void os_forgo_core_dump(void);
