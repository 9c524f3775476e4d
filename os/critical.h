/* A critical section hides our slow work from the program: no signal handler runs, the thread cannot be cancelled,
 * errno is restored, and whatever libc calls or allocates for us is not recorded. Sections nest. They exclude no other
 * thread; locks do that.
 * Any thread; no allocation; signal-safe. The outermost one costs two system calls. */
#pragma once

#include <stdbool.h>

#include "os/compiler.h"

extern OS_THREAD_LOCAL unsigned os_critical_depth OS_HIDDEN;

void os_critical_enter(void);
void os_critical_leave(void);

static inline bool os_in_critical_section(void)
{
    return os_critical_depth != 0;
}
