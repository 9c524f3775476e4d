/* The sampled blocks that have not been freed, by address.
 * Any thread, inside an event; memory from mmap only. live_may_hold takes no lock and is signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/compiler.h"

enum { LIVE_FILTER_WORDS = 1 << 14 };

/* A bit for each 16 bytes of addresses, which repeat after 16 MiB. Nearly every free looks here and no further. */
extern _Atomic uint64_t live_filter[LIVE_FILTER_WORDS] OS_HIDDEN;

static inline uint32_t live_filter_word(uintptr_t address)
{
    /* Neighbours in the heap stay neighbours, so a small heap touches few cache lines here. Threads' arenas lie at
     * round distances, and the second term gives each its own words, and so its own shards of the table. */
    return (uint32_t)(address >> 10 ^ address >> 16) % LIVE_FILTER_WORDS;
}

static inline uint32_t live_filter_bit(uintptr_t address)
{
    return address >> 4 & 63;
}

static inline bool live_may_hold(const void *block)
{
    return LOAD_RELAXED(live_filter[live_filter_word((uintptr_t)block)]) >> live_filter_bit((uintptr_t)block) & 1;
}

/* A pool's first block has the address of the block that backs it, so each has a tag in bits that no address uses.
 * The heap's is 0. */
enum { LIVE_TAG_SHIFT = 48, LIVE_TAG_CUSTOM = 1, LIVE_TAGS = 1 << (64 - LIVE_TAG_SHIFT) };

static inline uintptr_t live_key(const void *block, uint32_t tag)
{
    return (uintptr_t)block ^ (uintptr_t)tag << LIVE_TAG_SHIFT;
}

/* `serial` is the recording's; entries from another are forgotten. A token is any word but 0. Returns false if there
 * is no memory. If the key was there already, its free went unseen, and *replaced is its token; otherwise that is 0. */
bool live_put(uint32_t serial, uintptr_t key, uint64_t token, uint64_t *replaced);

/* Removes an entry and returns its token, or 0 if there is none. */
uint64_t live_take(uint32_t serial, uintptr_t key);
bool live_holds(uint32_t serial, uintptr_t key);

/* These two take no lock and need no event. The count may be a little out of date. */
uint64_t live_count(uint32_t serial);
void live_prefetch(uintptr_t key);

/* For a critical section. False, part of the way through, if some thread keeps a part of the table locked. */
bool live_visit(uint32_t serial, void (*visit)(void *context, uint64_t token), void *context);

/* Makes live_may_hold true of a block for ever. Needs no event, and so is only for start-up. */
void live_flag(const void *block);
