/* Copies the pages that a stopped process has written to, without making any other page resident. */
#pragma once

#include "tool/leaks/process_copy.h"

/* Fills in copy->memory. `memory` is for process_memory_read; the rest is as for process_copy_take. */
bool resident_pages_copy(struct process_copy *copy, int memory, uint64_t own_memory, struct error *error);
