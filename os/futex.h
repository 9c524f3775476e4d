/* Sleeping until a word of this process changes. Any thread; no allocation; errno is kept; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Sleeps if *word is `value`, and may wake early. False if no other thread is left to change it: Windows kills them
 * wherever they are, before it runs a library's exit code. */
bool os_futex_wait(_Atomic uint32_t *word, uint32_t value);
void os_futex_wake_one(_Atomic uint32_t *word);
void os_futex_wake_all(_Atomic uint32_t *word);

void os_yield(void);
