/* Shows the progress of a replay on standard error, if standard error is a terminal. */
#pragma once

void progress_start(const char *activity, int pass_count);
/* Erases the progress line. */
void progress_clear(void);
