/* What the system tells about another process without stopping it. A thread's id may stand for `pid` everywhere. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The whole of /proc/PID/NAME, which the caller frees, or NULL. `size` may be NULL. */
char *proc_read(pid_t pid, const char *name, size_t *size);

/* The value of a field of /proc/PID/status, such as "Uid", which the caller frees, or NULL. */
char *proc_status_text(pid_t pid, const char *field);
/* The first number of such a field, or 0. */
uint64_t proc_status_number(pid_t pid, const char *field, unsigned base);

/* The letter that ps shows for the thread, or 0 if it has ended. */
char proc_state(pid_t tid);

/* The ids (pid_t) of the threads that have not ended, oldest first. */
GArray *proc_threads(pid_t pid);
/* One of them, or 0. The memory of a process cannot be reached through a main thread that has ended. */
pid_t proc_live_thread(pid_t pid);

/* What getauxval would give there. */
uint64_t proc_auxiliary_value(pid_t pid, uint64_t type);

struct blocked_call {
    long number;
    uint64_t arguments[6], sp, pc;
};
/* False unless the thread is blocked in a system call. */
bool proc_blocked_call(pid_t tid, struct blocked_call *call);
