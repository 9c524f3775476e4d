/* Stops one thread of another process, in a way that the program cannot see: its signals are delivered as usual, and a
 * system call that it was blocked in starts again, with its whole timeout. If this process dies, the thread runs on.
 * All calls for one thread must come from the same thread of ours. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "tool/process/proc_files.h"

enum thread_state {
    THREAD_RELEASED, /* or it has ended */
    THREAD_RUNNING,  /* traced, and not stopped yet */
    THREAD_STOPPED,
    THREAD_AT_SYSTEM_CALL, /* stopped at the entry or exit of one, after thread_continue */
};

struct traced_thread {
    pid_t tid;
    enum thread_state state;

    /* These are valid while it is stopped. */
    struct user_regs_struct registers;
    uint64_t pc, sp, thread_pointer;
    bool is_suspended; /* by job control. It stays so when it is released */

    /* Private. */
    struct blocked_call blocked_in;
};

/* Starts to trace a thread, and asks it to stop. False, with errno set, if that is refused. */
bool thread_interrupt(struct traced_thread *thread, pid_t tid);
/* Waits until it has stopped. False if it ended, or if os_monotonic_ns reached the deadline first. */
bool thread_wait(struct traced_thread *thread, uint64_t deadline_ns);
/* Brings a traced thread to THREAD_STOPPED, however long that takes. False if it ended. */
bool thread_stop_again(struct traced_thread *thread);
/* Lets it run on, untraced. Only a stopped thread can be released, so this may have to wait for it. */
void thread_release(struct traced_thread *thread);

/* These need a stopped thread. */
bool thread_set_registers(struct traced_thread *thread, const struct user_regs_struct *registers);
/* The floating-point and vector registers, in the kernel's layout. NULL on failure. */
GBytes *thread_vector_registers(const struct traced_thread *thread);
bool thread_set_vector_registers(const struct traced_thread *thread, GBytes *registers);
/* Bit 0 is for signal 1. */
bool thread_signal_mask(const struct traced_thread *thread, uint64_t *mask);
bool thread_set_signal_mask(const struct traced_thread *thread, uint64_t mask);
/* Lets it run, still traced. A signal stops it again. */
bool thread_continue(struct traced_thread *thread, bool stops_at_system_call);
