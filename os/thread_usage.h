/* What the kernel has counted for the calling thread. These are system calls that the library makes nowhere else, so
 * they are left out wherever a seccomp filter might kill the program for them.
 * Any thread; no allocation; signal-safe; errno is kept. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct os_thread_counts {
    uint64_t faults, major_faults; /* the first includes the second, which had to read from a disk */
    uint64_t blocks, preemptions;  /* voluntary and involuntary context switches */
};

/* Call as a recording starts, before the others. */
void os_thread_usage_open(bool is_wanted);
/* Call when the program is about to confine itself. */
void os_thread_usage_forbid(void);

/* False if they cannot be had. */
bool os_thread_counts_read(struct os_thread_counts *counts);
/* Only right after that has succeeded. */
bool os_thread_cpu_read(uint64_t *ns);
