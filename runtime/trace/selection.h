/* Finds the functions that --skip, --only, --keep-slow and --no-mute name. Names need more than libc, so the command is
 * run, once for each module that has traced code. Any thread; memory from mmap only; signal-safe. */
#pragma once

#include <stdint.h>

/* FUNCTION_WATCHED, FUNCTION_SKIPPED and FUNCTION_NEVER_MUTED, as they apply. */
uint32_t selection_flags(uintptr_t function);

/* When the names have changed. */
void selection_forget(void);
