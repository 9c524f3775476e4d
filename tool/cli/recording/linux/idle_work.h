/* Lets a process work beside the profiled program, with only what the program leaves unused. */
#pragma once

#include <stdbool.h>

/* Makes this process the first that the kernel kills when memory runs out. Returns how many processors it may use, by
 * its affinity and its cgroup's quota, or 0 if its cgroup has too little memory to share. */
unsigned idle_work_prepare(void);

/* Whether one of `processors` would be idle without the caller. */
bool idle_work_has_processor(unsigned processors);

/* Lets the calling thread run only on a processor that nothing else wants. */
bool idle_work_lower_priority(void);
/* Gives every thread of this process the caller's priority. That needs a privilege which most users lack. */
bool idle_work_restore_priority(void);
