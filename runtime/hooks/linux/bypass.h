/* Notices calls that do not reach the library. Any thread; no allocation; not signal-safe. */
#pragma once

/* Sets a condition if some plugin is bound to libc's malloc, mmap or call hooks, and so bypasses ours. */
void bypass_check_bindings(void);
