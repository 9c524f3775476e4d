/* Remembers the sizes of large sampled blocks, because freeing one may lower RSS, and `free` is not told the size. It
 * is a cache: with very many such blocks, some are forgotten. Any thread; no allocation; signal-safe. */
#pragma once

#include "runtime/output/gauges.h"

/* An entry is the low bits of the address, above the size in units of LARGE_RELEASE. */
enum { LARGE_BLOCK_SLOT_BITS = 7, LARGE_BLOCK_SIZE_BITS = 20, LARGE_BLOCK_MOST = (1 << LARGE_BLOCK_SIZE_BITS) - 1 };
extern _Atomic uint64_t large_blocks[1 << LARGE_BLOCK_SLOT_BITS] OS_HIDDEN;

static inline _Atomic uint64_t *large_blocks_slot(const void *block)
{
    return &large_blocks[(uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LARGE_BLOCK_SLOT_BITS)];
}

void large_blocks_add(const void *block, size_t size);

/* Forgets the block. Returns its size, rounded down, or 0 if it is not known to be large. */
static inline size_t large_blocks_take(const void *block)
{
    _Atomic uint64_t *slot = large_blocks_slot(block);
    uint64_t units = LOAD_RELAXED(*slot) - ((uint64_t)(uintptr_t)block << LARGE_BLOCK_SIZE_BITS);
    if (LIKELY(units == 0 || units > LARGE_BLOCK_MOST))
        return 0;
    *slot = 0;
    return units * LARGE_RELEASE;
}
