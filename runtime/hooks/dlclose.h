/* Handles libraries that are unloaded during a recording. Any thread; memory from mmap only; not signal-safe. */
#pragma once

/* Forgets the code of libraries that have been unloaded, before other code can take their addresses. */
void dlclose_notice_unloads(void);
/* Its second half, for a caller that has dropped modules itself. */
void dlclose_forget_unloaded(void);
