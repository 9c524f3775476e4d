/* A mutex that survives fork: one that the parent held is free in the child. Zero is unlocked.
 * Any thread; no allocation; errno is kept. Not reentrant, so signal handlers must be kept away from the holder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct os_lock {
    _Atomic uint32_t word;
    struct os_lock *outer; /* that its holder held already */
};

/* Always takes the lock. Returns false if it was held at a fork: what it guards may then be half changed. */
bool os_lock(struct os_lock *lock);
void os_unlock(struct os_lock *lock);

/* Gives up after a few milliseconds, and on a lock that was held at a fork. For a thread that has signals blocked and
 * wants a lock whose holders have not: a collector may have stopped the holder, and be waiting to stop this thread. */
bool os_lock_briefly(struct os_lock *lock);

/* The first two, inside a critical section of their own. */
bool os_lock_critical(struct os_lock *lock);
void os_unlock_critical(struct os_lock *lock);

/* Releases the locks that this thread held when a signal handler jumped out of our code. */
void os_unlock_abandoned(void);

/* Sleeps for as long as *word is `value`. */
void os_wait_while(_Atomic uint32_t *word, uint32_t value);
void os_wake_all(_Atomic uint32_t *word);
