/* The export at the end of a recording, for `run` and for a linked program. It runs in a child process, so that neither
 * a crash nor a signal can cost the program's exit status. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum export_owner { EXPORT_FOR_RUN, EXPORT_FOR_LINKED_PROGRAM };

/* Writes the timeline, unless `timeline` is NULL, and prints the summary. SIGINT, SIGTERM, SIGHUP and SIGQUIT stop it,
 * and stay blocked afterwards. If the export is stopped or crashes, this says how to make the timeline. False if it
 * failed with an error. */
bool final_export(enum export_owner owner, const char *capture_path, const char *timeline, uint64_t max_spall_size);
