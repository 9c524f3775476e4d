/* Finds the forked children that carry on after their parent has ended, as a daemon does. Such a child is an heir: it
 * takes over the blocks that it got a copy of at the fork. */
#pragma once

#include "tool/capture/capture.h"

/* Fills in each process's `ancestry`. Call it once times are relative to the capture's start. */
void heirs_trace(struct capture *capture);

/* The heir that takes over a block which `process` got at `from_ns`, and freed at `freed_ns` (UINT64_MAX if it never
 * did). Of several it is the one that lasts longest. NULL if there is none. */
const struct process *heirs_find(const struct process *process, uint64_t from_ns, uint64_t freed_ns);
