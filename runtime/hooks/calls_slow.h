/* The slow path of the call hooks, which walks the stack and handles every case.
 * The calling thread only; memory from mmap only; signal-safe. */
#pragma once

#include <stdint.h>

void hook_enter_slow(uintptr_t function, uintptr_t return_address);
void hook_exit_slow(uintptr_t function, uintptr_t return_address);
