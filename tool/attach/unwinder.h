/* Unwinds the stopped threads of another process, with libdw. */
#pragma once

#include "tool/process/thread.h"

struct remote_frame {
    uint64_t pc;
    bool is_signal_frame; /* it calls a signal handler, or was interrupted by the signal */
};

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* Reads the process's list of modules again. Call it after each stop. */
void unwinder_update(struct unwinder *unwinder, const struct traced_thread *thread);
/* An array of struct remote_frame, innermost first. It ends early at code that has no unwind tables. */
GArray *unwinder_frames(struct unwinder *unwinder, const struct traced_thread *thread);
