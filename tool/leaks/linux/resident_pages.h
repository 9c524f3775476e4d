/* Finds the pages that a stopped process has written to, so that a scan makes no other page resident. */
#pragma once

#include "tool/leaks/process_copy.h"

/* Their ranges (struct range) in order of address, without the library's own. NULL if the system does not tell.
 * `memory` is for process_memory_read. */
GArray *resident_pages_list(const struct process_copy *copy, int memory, uint64_t own_memory);
