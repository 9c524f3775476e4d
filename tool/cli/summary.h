/* What is done and said when a recording ends, by `run` or for a linked program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Writes the timeline, unless that is NULL, and prints the summary and the next command. False if it
 * failed. */
bool summary_conclude(const char *capture_path, const char *timeline, uint64_t max_spall_size);
/* The same, but speaks only of a failure. */
bool summary_conclude_quietly(const char *capture_path, const char *timeline, uint64_t max_spall_size);
