/* What libraries that come and go mean for a recording. Any thread; memory from mmap only; not signal-safe. */
#pragma once

/* Forgets the code of libraries that have been unloaded, before other code can take their addresses. */
void dlclose_notice_unloads(void);

/* Notes whether a plugin's allocations go past us. */
void dlclose_check_bindings(void);
