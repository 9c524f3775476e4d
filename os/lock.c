#include "os/lock.h"

#include <stddef.h>

#include "os/assert.h"
#include "os/critical.h"
#include "os/fork_page.h"
#include "os/futex.h"

/* A held lock's word is the holder's fork generation, shifted left, with this bit if anyone sleeps on it. */
enum { CONTENDED = 1 };
/* About as long as one write of a chunk, the longest common hold. */
enum { SPINS = 1500 };

static OS_THREAD_LOCAL struct os_lock *innermost_held_tls;
#define innermost_held OS_THIS_THREAD(innermost_held_tls)

static OS_NOINLINE bool lock_contended(struct os_lock *lock, uint32_t held)
{
    /* Only one thread spins for a lock. Thousands that did would keep its holder off the processor. */
    bool is_spinner = atomic_exchange(&lock->spinner, held) != held;
    for (int spins = 0; is_spinner && spins < SPINS && LOAD_RELAXED(lock->word) == held; spins++)
        cpu_relax();
    if (is_spinner)
        STORE_RELAXED(lock->spinner, 0);
    for (uint32_t wanted = held;;) {
        uint32_t seen = LOAD_RELAXED(lock->word);
        if ((seen & ~(uint32_t)CONTENDED) != held) {
            if (atomic_compare_exchange_weak(&lock->word, &seen, wanted))
                return seen == 0;
        } else if (atomic_compare_exchange_weak(&lock->word, &seen, held | CONTENDED)) {
            wanted = held | CONTENDED;
            if (!os_futex_wait(&lock->word, wanted))
                return false;
        }
    }
}

bool os_holds_lock(enum lock_rank rank)
{
    const struct os_lock *lock = innermost_held;
    while (lock && lock->rank != rank)
        lock = lock->outer;
    return lock != NULL;
}

bool os_holds_lock_from(enum lock_rank rank)
{
    const struct os_lock *lock = innermost_held;
    while (lock && lock->rank < rank)
        lock = lock->outer;
    return lock != NULL;
}

static void note_held(struct os_lock *lock, enum lock_rank rank)
{
    if (OS_HAS_ASSERTIONS)
        lock->rank = rank;
    lock->outer = innermost_held;
    SIGNAL_FENCE();
    innermost_held = lock;
}

bool os_lock(struct os_lock *lock, enum lock_rank rank)
{
    OS_ASSERT(!os_holds_lock_from(rank));
    OS_ASSERT(!os_holds_lock_from(LOCK_FILE_PATHS));
    OS_ASSERT(os_in_critical_section() || (rank >= LOCK_THREAD_PROFILE && rank < LOCK_RECORDING));
    uint32_t held = os_generation() << 1;
    uint32_t unlocked = 0;
    bool clean = atomic_compare_exchange_strong(&lock->word, &unlocked, held) || lock_contended(lock, held);
    note_held(lock, rank);
    return clean;
}

bool os_lock_briefly(struct os_lock *lock, enum lock_rank rank)
{
    const int patience = 2000;
    for (int attempt = 0; attempt < patience; attempt++) {
        uint32_t unlocked = 0;
        if (atomic_compare_exchange_strong(&lock->word, &unlocked, os_generation() << 1)) {
            note_held(lock, rank);
            return true;
        }
        if (unlocked >> 1 != os_generation())
            return false;
        os_yield();
    }
    return false;
}

bool os_lock_was_held_at_fork(const struct os_lock *lock)
{
    uint32_t word = LOAD_RELAXED(lock->word);
    return word && word >> 1 != os_generation();
}

void os_unlock(struct os_lock *lock)
{
    OS_ASSERT(lock == innermost_held);
    innermost_held = lock->outer;
    if (UNLIKELY(atomic_exchange_explicit(&lock->word, 0, memory_order_release) & CONTENDED))
        os_futex_wake_one(&lock->word);
}

bool os_lock_critical(struct os_lock *lock, enum lock_rank rank)
{
    os_critical_enter();
    return os_lock(lock, rank);
}

void os_unlock_critical(struct os_lock *lock)
{
    os_unlock(lock);
    OS_ASSERT(os_critical_depth > 1 || !os_holds_lock_from(LOCK_RECORDING));
    os_critical_leave();
}

void os_unlock_abandoned(void)
{
    while (innermost_held)
        os_unlock(innermost_held);
}

void os_wait_while(_Atomic uint32_t *word, uint32_t value)
{
    while (*word == value && os_futex_wait(word, value)) {
    }
}

void os_wake_all(_Atomic uint32_t *word)
{
    os_futex_wake_all(word);
}
