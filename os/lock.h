/* A mutex that survives fork: one that the parent held is free in the child. Zero is unlocked.
 * Any thread; no allocation; errno is kept. Not reentrant, so signal handlers must be kept away from the holder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct os_lock {
    _Atomic uint32_t word;
};

/* Always takes the lock. Returns false if it was held at a fork: what it guards may then be half changed. */
bool os_lock(struct os_lock *lock);
void os_unlock(struct os_lock *lock);

/* The same, inside a quiet section of their own. */
bool os_lock_quietly(struct os_lock *lock);
void os_unlock_quietly(struct os_lock *lock);

/* Releases the lock that this thread held when a signal handler jumped out of our code, if any. */
void os_unlock_abandoned(void);

/* Sleeps for as long as *word is `value`. */
void os_wait_while(_Atomic uint32_t *word, uint32_t value);
void os_wake_all(_Atomic uint32_t *word);
