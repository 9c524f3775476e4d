/* Shadow memory for the live samples at rate 1, where a hash table and its locks would be most of the cost. Each 16
 * bytes of the heap have a word, which holds the id of the sample whose block starts there. An address has one owner at
 * a time, and the allocator orders them, so no lock is needed. Only small blocks are kept here, since the memory used
 * is a quarter of theirs.
 * Any thread; memory from mmap only; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/compiler.h"

enum { SHADOW_MAX_BLOCK_SIZE = 512, SHADOW_UNIT_BITS = 4, SHADOW_LEAF_BITS = 20, SHADOW_NODE_BITS = 14 };

struct shadow {
    void *_Atomic root; /* a tree with two levels of nodes, and leaves that each cover 1 MiB */
    /* The serial of the heap in the high half. Ids up to the low half are left over from an earlier recording. */
    _Atomic uint64_t owner;
};
extern struct shadow shadow OS_HIDDEN;

/* Starts to keep the blocks of the heap `serial`, whose ids are above `last_old_id`. Later calls change nothing. */
void shadow_open(uint32_t serial, uint64_t last_old_id);

_Atomic uint32_t *shadow_map_word(uintptr_t address);

static OS_ALWAYS_INLINE bool shadow_covers(uintptr_t address)
{
    const uintptr_t covered = (UINT64_C(1) << (SHADOW_LEAF_BITS + 2 * SHADOW_NODE_BITS)) - (1 << SHADOW_UNIT_BITS);
    return !(address & ~covered);
}

/* NULL if it is not mapped. */
static OS_ALWAYS_INLINE _Atomic uint32_t *shadow_word(uintptr_t address)
{
    void *_Atomic *root = LOAD_ACQUIRE(shadow.root);
    void *_Atomic *node = LIKELY(root) ? LOAD_ACQUIRE(root[address >> (SHADOW_LEAF_BITS + SHADOW_NODE_BITS)]) : NULL;
    _Atomic uint32_t *leaf =
        LIKELY(node) ? LOAD_ACQUIRE(node[(address >> SHADOW_LEAF_BITS) % (1 << SHADOW_NODE_BITS)]) : NULL;
    return LIKELY(leaf) ? leaf + (address % (1 << SHADOW_LEAF_BITS) >> SHADOW_UNIT_BITS) : NULL;
}

/* Reading the clock stops the processor from loading the word speculatively, so call this before. */
static OS_ALWAYS_INLINE void shadow_prefetch(uintptr_t address)
{
    if (shadow_covers(address))
        __builtin_prefetch(shadow_word(address), 1);
}

/* False if the block cannot be kept here. Otherwise *replaced is the id that was there, or 0. */
static OS_ALWAYS_INLINE bool shadow_put(uint32_t serial, uintptr_t address, size_t size, uint64_t id,
                                        uint64_t *replaced)
{
    uint64_t owner = LOAD_ACQUIRE(shadow.owner);
    if (size > SHADOW_MAX_BLOCK_SIZE || UNLIKELY(owner >> 32 != serial || !shadow_covers(address)) ||
        UNLIKELY(id <= (uint32_t)owner || id > UINT32_MAX))
        return false;
    _Atomic uint32_t *word = shadow_word(address);
    if (UNLIKELY(!word) && !(word = shadow_map_word(address)))
        return false;
    uint32_t old = LOAD_RELAXED(*word);
    STORE_RELAXED(*word, (uint32_t)id);
    *replaced = old > (uint32_t)owner ? old : 0;
    return true;
}

/* Removes the block's id and returns it, or 0 if there is none. */
static OS_ALWAYS_INLINE uint64_t shadow_take(uint32_t serial, uintptr_t address)
{
    uint64_t owner = LOAD_ACQUIRE(shadow.owner);
    _Atomic uint32_t *word = owner >> 32 == serial && shadow_covers(address) ? shadow_word(address) : NULL;
    uint32_t id = word ? LOAD_RELAXED(*word) : 0;
    if (id <= (uint32_t)owner)
        return 0;
    STORE_RELAXED(*word, 0);
    return id;
}
