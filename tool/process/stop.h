/* Stops all threads of another process, and resumes them. thread.h says what the program sees of that. */
#pragma once

#include "os/error.h"
#include "tool/process/thread.h"

struct stopped_process {
    pid_t pid;
    GArray *threads; /* of struct traced_thread, all stopped, oldest first */
    int memory;      /* for process_memory_read */
};

/* On failure the process runs on, and `error` gives the reason, calling the process "it". */
bool process_stop(struct stopped_process *process, pid_t pid, uint64_t timeout_ns, struct error *error);
/* The same, except for the thread `spared`, which is waiting for us and could not stop. It may be the only one. */
bool process_stop_others(struct stopped_process *process, pid_t pid, pid_t spared, uint64_t timeout_ns,
                         struct error *error);
/* Must be called by the thread that stopped it. */
void process_resume(struct stopped_process *process);
