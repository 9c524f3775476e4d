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

void mappings_remove(uintptr_t start, size_t size, uint64_t sequence, struct cpu_frame from);

enum mapping_flag { MAPPING_SHARED = 1, MAPPING_RESERVED = 2 };
void mappings_add(uintptr_t start, size_t size, int flags, struct cpu_frame from);

/* The flags of the recorded mapping that holds `address`. If there is none, MAPPING_UNKNOWN means that the address may
 * be in one that was made before the recording, during a pause or by the parent process. */
enum { MAPPING_NONE = -1, MAPPING_UNKNOWN = -2 };
int mappings_flags_at(uintptr_t address, struct cpu_frame from);
