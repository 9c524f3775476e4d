/* What `run` and `attach` both do for a recording, in the order of these declarations. There is one recording. */
#pragma once

#include <sys/types.h>

#include "format/directory/create.h"
#include "settings/settings.h"
#include "tool/cli/cli.h"

extern struct supervisor {
    struct settings settings;
    struct capture_directory directory;
} supervisor;

/* Reads the flags and the variables. Each flag is also copied into its variable. */
bool supervisor_read_settings(const struct invocation *invocation, struct error *error);
/* `own_pid` is what the process calls itself, which differs from `pid` in another PID namespace. */
bool supervisor_create_capture(const char *program, pid_t pid, pid_t own_pid, enum obstacle obstacle,
                               struct error *error);

/* Optional: lets the export begin while the process runs. Call it with signals blocked, and always export afterwards.
 */
void supervisor_start_exporter(void);
void supervisor_start(pid_t pid);
/* Call it ten times a second while the process is recorded. */
void supervisor_poll(void);
/* Updates the capture's path, if it has been moved or renamed. False if it is gone. */
bool supervisor_find_capture(void);
/* The process has ended, or is no longer recorded. */
void supervisor_stop(int wait_status);

/* Writes the timeline and prints the summary. */
void supervisor_export(void);
