/* A mutex that survives fork: one that the parent held is free in the child. Zero is unlocked.
 * Any thread; no allocation; errno is kept. It is not re-entrant, so signal handlers must be kept away from its holder.
 * Locks are released in the reverse order of taking. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/lock_order.h"

struct os_lock {
    _Atomic uint32_t word;
    _Atomic uint32_t spinner; /* set while a thread spins for it */
    enum lock_rank rank;      /* set only in a build with assertions */
    struct os_lock *outer;    /* the lock that its holder took before it */
};

/* Always takes the lock. Returns false if it was held at a fork, or by a thread that the exit has killed: what it
 * guards may then be half changed. */
bool os_lock(struct os_lock *lock, enum lock_rank rank);
void os_unlock(struct os_lock *lock);

/* Gives up after a few milliseconds, and on a lock that was held at a fork. For a thread that has signals blocked and
 * wants a lock whose holders have not: a garbage collector may have stopped the holder with a signal, and be waiting to
 * stop this thread. */
bool os_lock_briefly(struct os_lock *lock, enum lock_rank rank);

/* Whether the next os_lock would return false. */
bool os_lock_was_held_at_fork(const struct os_lock *lock);

/* os_lock and os_unlock, with a critical section around them. */
bool os_lock_critical(struct os_lock *lock, enum lock_rank rank);
void os_unlock_critical(struct os_lock *lock);

/* Releases the locks that this thread held when a signal handler jumped out of our code. */
void os_unlock_abandoned(void);

/* For assertions: whether this thread holds that lock, and whether it holds that one or any later in the order. */
bool os_holds_lock(enum lock_rank rank);
bool os_holds_lock_from(enum lock_rank rank);

/* Sleeps for as long as *word is `value`. */
void os_wait_while(_Atomic uint32_t *word, uint32_t value);
void os_wake_all(_Atomic uint32_t *word);
