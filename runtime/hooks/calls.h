/* The -finstrument-functions hooks. Any thread; memory from mmap only; signal-safe. */
#pragma once

/* Call when a module has been unloaded. */
void hooks_forget_sites(void);
