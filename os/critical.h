/* A critical section hides our slow work from the program: no signal handler runs, the thread cannot be cancelled,
 * errno is restored, and whatever libc calls or allocates for us is not recorded. Sections nest. They exclude no other
 * thread; locks do that.
 * Any thread; no allocation; signal-safe. The outermost one costs two system calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/compiler.h"

extern OS_THREAD_LOCAL unsigned os_critical_depth_tls OS_HIDDEN;
#define os_critical_depth OS_THIS_THREAD(os_critical_depth_tls)

/* A pointer that reads as NULL inside a critical section, so that a fast path tests for both with one load. */
extern OS_THREAD_LOCAL void *os_unless_critical_tls OS_HIDDEN;
#define os_unless_critical OS_THIS_THREAD(os_unless_critical_tls)
/* In a critical section: sets what os_unless_critical is from its end on. */
void os_set_unless_critical(void *value);

void os_critical_enter(void);
void os_critical_leave(void);

/* How long the calling thread has been in critical sections since its first call of this, which starts the count. */
uint64_t os_critical_total_ns(void);

static inline bool os_in_critical_section(void)
{
    return os_critical_depth != 0;
}
