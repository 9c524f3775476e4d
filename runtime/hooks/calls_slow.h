/* The slow path of the call hooks, which walks the stack and handles every case.
 * The calling thread only; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/thread.h"

/* Takes the guard, and starts `walk` at the frame that called the hook. NULL if the event is not to be handled now. */
struct thread *hook_begin_slow(struct cpu_frame from, uintptr_t function, bool is_exit, struct walk *walk);

void hook_enter_slow(uintptr_t function, uintptr_t return_address);
void hook_exit_slow(uintptr_t function, uintptr_t return_address);
