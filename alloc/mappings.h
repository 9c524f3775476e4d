/* The program's own anonymous mappings. Every one is recorded, since each costs a system call anyway.
 * Any thread; memory from mmap only; errno is kept; signal-safe. */
#pragma once

#include <stddef.h>

#include "os/cpu.h"

/* Counts the mappings made so far. Read it before a call that unmaps, and pass it to mappings_remove afterwards, which
 * then spares any mapping that another thread has made at the same addresses in between. */
uint64_t mappings_sequence(void);

/* Takes any reading of the gauges that is due, since RSS may be about to fall. */
void mappings_before_unmap(void);

/* Returns the flags of the lowest mapping in the range, or -1 if there was none. */
int mappings_remove(uintptr_t start, size_t size, uint64_t sequence, struct cpu_frame from);

enum mapping_flag { MAPPING_SHARED = 1, MAPPING_RESERVED = 2 };
void mappings_add(uintptr_t start, size_t size, int flags, struct cpu_frame from);
