/* The call hooks under a filter, in a pause, beside another tracer, or on a clock other than the cycle counter. Like
 * the fast path, this walks no stack and leaves anything unusual to the slow path. The calling thread only; memory from
 * mmap only; signal-safe.
 */
#pragma once

#include <stdint.h>

#include "os/compiler.h"

/* Aliases of the exported hooks. --mute needs their addresses, to recognise the calls that it may patch. */
void own_hook_enter(void *function, void *return_address) OS_HIDDEN;
void own_hook_exit(void *function, void *return_address) OS_HIDDEN;

/* `sp` and `hook` are the stack pointer and the return address of the hook's call. */
void hook_enter_filtered(uintptr_t function, uintptr_t return_address, uintptr_t sp, uintptr_t hook);
void hook_exit_filtered(uintptr_t function, uintptr_t return_address, uintptr_t sp, uintptr_t hook);
