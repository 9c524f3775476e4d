/* Why a process may not be traced. */
#pragma once

#include <sys/types.h>

#include "os/error.h"

/* Sets `error` to the reason why tracing this thread or process failed with the errno `cause`, and to what would help.
 * The text calls the process "it". Always returns false. */
bool process_explain_refusal(pid_t tid, int cause, struct error *error);
