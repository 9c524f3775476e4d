/* Finds the lost blocks in a copy of a process, and the holders of the others. */
#pragma once

#include "tool/capture/leaks_file.h"
#include "tool/leaks/process_copy.h"

/* `process` must have been read while it was stopped for the copy. This replays its capture, and changes the copy. */
void analysis_run(struct process *process, struct process_copy *copy, struct leak_scan *scan);
