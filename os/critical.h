/* A quiet section hides our slow work from the program: no signal handler runs, the thread cannot be cancelled,
 * errno comes back, and whatever libc calls or allocates for us is not recorded. Sections nest.
 * Any thread; no allocation; signal-safe. The outermost one costs two system calls. */
#pragma once

#include <stdbool.h>

#include "os/compiler.h"

extern OS_THREAD_LOCAL unsigned os_quiet_depth OS_HIDDEN;

void os_quiet_begin(void);
void os_quiet_end(void);

static inline bool os_is_quiet(void)
{
    return os_quiet_depth != 0;
}
