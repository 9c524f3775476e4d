/* Starts --trace as early as it can. For a library's constructor; memory from mmap only. */
#pragma once

/* Does nothing unless the environment asks for it, or if it has started. */
void library_init_start_tracing(void);
