/* Stops a thread at a safe point: one where it holds no lock of libc's, the loader's, the allocator's or our library's,
 * and can therefore be made to call them. */
#pragma once

#include "tool/attach/target.h"
#include "tool/process/thread.h"

/* Tries the threads in turn, one at a time. It gives up at the deadline, if the process ends or calls exec, or once
 * `is_cancelled`, which may be NULL, returns true. Errors call the process "it". */
bool safe_point_find(const struct target *target, uint64_t deadline_ns, bool (*is_cancelled)(void),
                     struct traced_thread *thread, struct error *error);
