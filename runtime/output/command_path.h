/* Finds the spall-alloc command, on a system that has it. Any thread, inside a critical section; no allocation. */
#pragma once

/* NULL if it is not installed beside the library. */
char *command_path(void);
