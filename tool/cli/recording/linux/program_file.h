/* Holds the executable of the process that `run` started, to copy it into the capture if it is deleted or replaced. The
 * library does the same for every binary, but cannot while its process is idle, or once it has been killed. */
#pragma once

#include <sys/types.h>

#include "format/layout.h"

/* Opens the process's executable, if it has a new one. */
void program_file_follow(pid_t pid);

/* Whether the file that is held has lost its path. True only once for each file. */
bool program_file_has_vanished(void);
void program_file_copy(const char *capture_path, struct manifest *manifest, uint64_t ring_size);
