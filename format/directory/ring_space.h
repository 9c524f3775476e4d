/* The processes of a recording share twice the ring's size. This tells how much of that is free, and frees more by
 * cutting down those that have more than their share. For the library and `run` alike.
 * One thread at a time, inside a critical section; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"

/* Negative if what cannot be dropped is too much already. */
int64_t ring_space_free(const struct manifest *manifest, uint64_t ring_size);

/* Whether the capture has grown or turned over a good deal, or a second has passed, since any process last looked. */
bool ring_space_needs_sweep(const struct manifest *manifest);
/* `manifest` is the shared view of the capture at `path`. */
void ring_space_sweep(struct manifest *manifest, uint64_t ring_size, const char *path);
