/* What the library does around fork. _Fork and clone skip this, and their child initialises at its first event.
 * Any thread. Registering takes a lock of libc's and may allocate. */
#pragma once

#include <stdbool.h>

void fork_handlers_register(void);

/* False in a child that skipped the program's fork handlers, whose allocator may therefore be locked. Signal-safe. */
bool fork_handlers_have_run(void);
