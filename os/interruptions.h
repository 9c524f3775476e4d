/* The part of a critical section that depends on the system. For os/critical.c; these do not nest.
 * Any thread; no allocation; signal-safe. */
#pragma once

/* Keeps signal handlers and cancellation away from this thread, and saves its error number. */
void os_interruptions_suspend(void);
void os_interruptions_resume(void);
