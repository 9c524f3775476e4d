/* The sampled blocks that have not been freed, by address.
 * Any thread, holding its guard; memory from mmap only. live_may_hold takes no lock and is signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/compiler.h"

enum { LIVE_FILTER_BITS = 14, LIVE_FILTER_WORDS = 1 << LIVE_FILTER_BITS };

/* A filter with one bit for each 16 bytes of addresses, repeating about every 16 MiB. A clear bit proves that a block
 * is not sampled, so most frees look no further. */
extern _Atomic uint64_t live_filter[LIVE_FILTER_WORDS] OS_HIDDEN;
/* NULL until a bit is first set. Then that filter, or after live_bypass_filter one with every bit set. */
extern _Atomic uint64_t *_Atomic live_filter_in_use OS_HIDDEN;

static inline uint32_t live_filter_word(uintptr_t address)
{
    /* Adjacent blocks share words, so a small heap touches few cache lines. Threads' arenas start at aligned addresses,
     * so the factor's low bits spread them over different words and shards. */
    const uint32_t shift = 32 - LIVE_FILTER_BITS;
    return (uint32_t)(address >> 10) * (1U << shift | 0x1e37) >> shift;
}

static inline uint32_t live_filter_bit(uintptr_t address)
{
    return address >> 4 & 63;
}

static inline bool live_filter_test(_Atomic uint64_t *filter, uintptr_t key)
{
    return LOAD_RELAXED(filter[live_filter_word(key)]) >> live_filter_bit(key) & 1;
}

/* False if the block is neither in this table nor in the shadow memory. */
static inline bool live_may_hold(const void *block)
{
    _Atomic uint64_t *filter = LOAD_ACQUIRE(live_filter_in_use);
    return LIKELY(filter) && UNLIKELY(live_filter_test(filter, (uintptr_t)block));
}

/* Makes live_may_hold true of every block from now on. False if there is no memory. */
bool live_bypass_filter(void);

/* A pool's first block has the same address as the heap block behind it, so keys carry a tag in the unused top bits.
 * The heap's tag is 0. */
enum { LIVE_TAG_SHIFT = 48, LIVE_TAG_CUSTOM = 1, LIVE_TAGS = 1 << (64 - LIVE_TAG_SHIFT) };

static inline uintptr_t live_key(const void *block, uint32_t tag)
{
    return (uintptr_t)block ^ (uintptr_t)tag << LIVE_TAG_SHIFT;
}

/* Entries of an image other than `serial` are discarded. A token is any word but 0. False if there is no memory. If the
 * key was already there, we missed its free, and *replaced is the old token; otherwise it is 0. */
bool live_put(uint32_t serial, uintptr_t key, uint64_t token, uint64_t *replaced);

/* Removes an entry and returns its token, or 0 if there is none. */
uint64_t live_take(uint32_t serial, uintptr_t key);
bool live_holds(uint32_t serial, uintptr_t key);

/* These two need neither a lock nor the guard. The count may be slightly out of date. */
uint64_t live_count(uint32_t serial);
void live_prefetch(uintptr_t key);

/* Needs a critical section. Stops and returns false if another thread keeps a shard locked. */
bool live_visit(uint32_t serial, void (*visit)(void *context, uint64_t token), void *context);

/* Makes live_may_hold true of a block permanently. It takes no lock, so it is only for start-up. */
void live_flag(const void *block);
