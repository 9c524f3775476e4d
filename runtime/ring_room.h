/* The processes of a recording share twice the ring's size. This tells how much of that is free, and frees more by
 * dropping what ended processes have left, oldest first.
 * One thread at a time, inside a quiet section; no allocation; signal-safe. */
#pragma once

#include <stdint.h>

/* Negative if what cannot be dropped is too much already. */
int64_t ring_room(void);

/* Costs one comparison, unless the capture has grown a good deal since any process last looked. */
void ring_room_reclaim(void);
