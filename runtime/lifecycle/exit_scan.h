/* Has the command scan this process for leaks as its recording ends, under --leaks.
 * Any thread, holding recording.lock; no allocation; signal-safe. */
#pragma once

#include "os/cpu.h"

/* `from` is a frame of the calling thread, at or above which all of the program's registers are saved. The frames
 * below it are ours, and full of stale addresses. */
void exit_scan_run(struct cpu_frame from, bool is_exiting);
