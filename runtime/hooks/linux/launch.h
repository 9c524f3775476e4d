/* Records that a program is started. If the library never loads into it, the capture gets a warning.
 * Any thread, and a vfork child; no allocation; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `pid` is 0 if it is not known. The launch then always counts as not recorded. */
void launch_note(uint32_t pid, const char *path, uint64_t time_ns, bool failed);
