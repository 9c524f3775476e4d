/* Starts --trace as early as it can. For a library's constructor; memory from mmap only. */
#pragma once

/* alloc/ defines this. It reads the program's own operator new, which it could not follow into a trampoline. */
void library_init_read_unpatched_code(void);

/* Does nothing unless the environment asks for it, or if it has started. */
void library_init_start_tracing(void);
