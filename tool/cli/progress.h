/* A line on standard error that shows how far a replay has come, if that is a terminal. */
#pragma once

void progress_start(const char *activity, int pass_count);
/* Wipes the line. */
void progress_clear(void);
