/* Tells a reader which image a forked child came from, and which of that image's blocks the child has a copy of.
 * The child's only thread, holding recording.lock; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"

/* Call before the parent's image is closed. It also updates `image`. */
struct fork_note fork_note_make(void);
/* Call once the child's image is open. */
void fork_note_write(const struct fork_note *note);
