/* Reports a failed SPALL_ASSERT_NO_ALLOC on standard error, and aborts.
 * Any thread; memory from mmap only; not signal-safe, since it runs the command to name the frames. */
#pragma once

#include "os/cpu.h"

/* `place` is the assertion's file and line. If `from` is not NULL, its backtrace follows the message. */
_Noreturn void assertion_fail(const char *place, const struct cpu_frame *from, const char *format, ...) OS_PRINTF(3);
