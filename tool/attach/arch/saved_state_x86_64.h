/* The whole state of a stopped thread. It is also put on the thread's stack as a signal frame, so that the thread can
 * restore it by itself, with rt_sigreturn, if this process dies. */
#pragma once

#include "tool/attach/target.h"
#include "tool/process/thread.h"

struct saved_state {
    struct user_regs_struct registers;
    GBytes *vector_registers;
    uint64_t signal_mask;
    uint64_t frame; /* with the stack pointer here, a return instruction restores everything */
};

/* Call saved_state_clear even after a failure. */
bool saved_state_take(struct saved_state *state, const struct target *target, const struct traced_thread *thread);
void saved_state_clear(struct saved_state *state);

/* The thread must be THREAD_STOPPED. Unlike the frame, this keeps the time that a sleep has left, and lets a signal
 * that came meanwhile interrupt the system call that the thread was in. */
bool saved_state_restore(const struct saved_state *state, struct traced_thread *thread);
