/* Under --ring, the processes of a recording share a budget of twice the ring's size. This says how much of it is free.
 * A sweep frees more, by shrinking the images that have more than their share. For the library and `run`.
 * One thread at a time, inside a critical section; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"

/* Negative if the capture is already over its budget. */
int64_t ring_space_free(const struct manifest *manifest, uint64_t ring_size);

/* Whether enough bytes have been written, or enough time has passed, since the last sweep by any process. */
bool ring_space_needs_sweep(const struct manifest *manifest);
/* `manifest` is the shared view of the capture at `path`. */
void ring_space_sweep(struct manifest *manifest, uint64_t ring_size, const char *path);
