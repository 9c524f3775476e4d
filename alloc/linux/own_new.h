/* Finds out whether a replacement for operator new gets its memory from an allocator that we see. It is never called to
 * find out, since the program could notice. No allocation; no lock. */
#pragma once

#include <stdint.h>

/* Reads the operator's code, and notes CONDITION_OWN_NEW if no chain of calls leads from it to such an allocator, and
 * CONDITION_PARTIAL_NEW unless every path does.
 * One thread, at start-up, inside a critical section. */
void own_new_examine(uintptr_t function);
