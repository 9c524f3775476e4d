/* Groups a process's chunks by thread. */
#pragma once

#include "tool/capture/capture.h"

/* `given_names` maps a stream number to the name that the program gave its thread. */
void threads_gather(struct process *process, GPtrArray *chunks, GHashTable *given_names);

/* Returns NULL if no thread has that stream. */
struct recorded_thread *threads_find(const struct process *process, uint32_t stream);
