/* The sampled blocks that have not been freed, by address.
 * Any thread, inside an event; memory from mmap only. live_may_hold takes no lock and is signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/compiler.h"

enum { LIVE_FILTER_BITS = 16 };

/* How many entries hash to each counter. Nearly every free looks here and no further. */
extern _Atomic uint8_t live_filter[1 << LIVE_FILTER_BITS] OS_HIDDEN;

static inline uint32_t live_filter_index(uintptr_t address)
{
    /* Neighbours in the heap stay neighbours, so a small heap touches few cache lines here. */
    return (uint32_t)(address >> 4 ^ address >> (4 + LIVE_FILTER_BITS)) & ((1 << LIVE_FILTER_BITS) - 1);
}

static inline bool live_may_hold(const void *block)
{
    return LOAD_RELAXED(live_filter[live_filter_index((uintptr_t)block)]) != 0;
}

/* A pool's first block has the address of the malloc block that backs it, so the two kinds are kept apart. */
static inline uintptr_t live_key(const void *block, bool is_custom)
{
    return (uintptr_t)block | (uintptr_t)is_custom << 63;
}

/* `serial` is the recording's; entries from another are forgotten. Returns false if there is no memory.
 * If the key was there already, its free went unseen, and *replaced_id is its id; otherwise that is 0. */
bool live_put(uint32_t serial, uintptr_t key, uint64_t id, uint64_t *replaced_id);

/* Removes an entry and returns its id, or 0 if there is none. */
uint64_t live_take(uint32_t serial, uintptr_t key);

/* Makes live_may_hold true of a block for ever. Needs no event. */
void live_flag(const void *block);
