/* Sorts a process's chunks into its threads. */
#pragma once

#include "tool/capture/capture.h"

/* `given_names` is by stream. */
void threads_gather(struct process *process, GPtrArray *chunks, GHashTable *given_names);

/* Or NULL. */
struct recorded_thread *threads_find(const struct process *process, uint32_t stream);
