/* The clocks. Any thread; no allocation; signal-safe, but for os_counter_is_trusted, which reads a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t os_monotonic_ns(void);
uint64_t os_wall_clock_ns(void);
/* CLOCK_MONOTONIC_RAW minus CLOCK_MONOTONIC. */
int64_t os_raw_clock_offset_ns(void);

void os_sleep_a_millisecond(void);

/* Whether the kernel keeps its own time with the cycle counter, which it does only if all cores agree. */
bool os_counter_is_trusted(void);

/* Reads the cycle counter and the monotonic clock as close together as possible. */
void os_read_clock_pair(uint64_t *ticks, uint64_t *ns);
