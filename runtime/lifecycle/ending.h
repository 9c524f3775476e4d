/* Ends a recording, and exports its timeline if that is this process's job. Any thread; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"

/* Needs recording.lock. */
void recording_end(enum image_end kind, int status);

/* The process is about to exit. */
void recording_end_at_exit(int status);

/* Records an exit with status 0 that may not happen, and goes on recording; or takes that back. */
void recording_expect_exit(bool is_expected);

/* The process may be about to exec: writes everything to the file, and goes on recording. */
void recording_sync(void);
