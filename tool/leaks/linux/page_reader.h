/* Reads pages of a stopped process, with several threads if there are many. */
#pragma once

#include "tool/leaks/process_copy.h"

/* Fills in copy->parts from an array of struct range. `memory` is for process_memory_read. False if there is not enough
 * free memory. */
bool page_reader_run(struct process_copy *copy, int memory, const GArray *ranges);
