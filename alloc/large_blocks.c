#include "alloc/large_blocks.h"

_Atomic uint64_t large_blocks[1 << LARGE_BLOCK_SLOT_BITS];

void large_blocks_add(const void *block, size_t size)
{
    _Atomic uint64_t *slot = large_blocks_slot(block);
    uint64_t units = size / LARGE_RELEASE < LARGE_BLOCK_MOST ? size / LARGE_RELEASE : LARGE_BLOCK_MOST;
    /* Of two blocks, the larger matters more. */
    if (units >= (LOAD_RELAXED(*slot) & LARGE_BLOCK_MOST))
        *slot = (uint64_t)(uintptr_t)block << LARGE_BLOCK_SIZE_BITS | units;
}
