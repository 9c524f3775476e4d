/* The process in which `attach` does everything that touches its target. It has a session of its own and blocks all
 * signals, so it finishes its step and leaves the target in order however the command is interrupted or killed. */
#pragma once

#include "tool/attach/request.h"

struct attach_job {
    struct request_route route;
    uint64_t duration_ns; /* 0 for no limit */
};

struct attach_worker {
    pid_t pid;
    int socket; /* it sends one byte once the recording has begun, and leaves the target when this is shut down */
};

/* Records into the supervisor's capture. It prints its own errors, and exits with the command's status. */
bool attach_worker_start(struct attach_worker *worker, const struct attach_job *job);

/* For a recording that cannot be ended, so that it at least stops growing. */
void attach_pause_recording(void);
