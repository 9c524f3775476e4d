/* The processes of a recording share twice the ring's size. This tells how much of that is free, and frees more by
 * dropping what ended processes have left, oldest first. For the library and `run` alike.
 * One thread at a time, inside a quiet section; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"

/* Negative if what cannot be dropped is too much already. */
int64_t ring_room(const struct manifest *manifest, uint64_t ring_size);

/* `manifest` is the shared view of the capture at `path`. This returns at once unless the capture has grown a good
 * deal, or a second has passed, since any process last looked. */
void ring_room_reclaim(struct manifest *manifest, uint64_t ring_size, const char *path);
