/* The program's own anonymous mappings. Every one is recorded, since each costs a system call anyway.
 * Any thread; memory from mmap only; errno is kept; signal-safe. */
#pragma once

#include <stddef.h>

#include "os/cpu.h"

/* 0 if there has never been one. Read it before a call that unmaps, and give it to mappings_remove after: another
 * thread may have mapped the same addresses by then. */
uint64_t mappings_moment(void);

/* Takes any reading of the gauges that is due, since RSS may be about to fall. */
void mappings_before_unmap(void);

/* Returns the flags that the first of them was made with, or -1 if none was there. */
int mappings_remove(uintptr_t start, size_t size, uint64_t moment, struct cpu_frame from);

enum mapping_flag { MAPPING_SHARED = 1, MAPPING_RESERVED = 2 };
void mappings_add(uintptr_t start, size_t size, int flags, struct cpu_frame from);
