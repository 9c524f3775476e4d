#include "alloc/shadow.h"

#include "alloc/live.h"
#include "os/memory.h"

#define NODE_SIZE (sizeof(void *) << SHADOW_NODE_BITS)
#define LEAF_SIZE (sizeof(uint32_t) << (SHADOW_LEAF_BITS - SHADOW_UNIT_BITS))

struct shadow shadow;

void shadow_open(uint32_t serial, uint64_t last_old_id)
{
    uint64_t owner = LOAD_RELAXED(shadow.owner);
    if (owner >> 32 < serial && last_old_id < UINT32_MAX && live_bypass_filter())
        atomic_compare_exchange_strong(&shadow.owner, &owner, (uint64_t)serial << 32 | last_old_id);
}

_Atomic uint32_t *shadow_map_word(uintptr_t address)
{
    void *_Atomic *root = os_map_once(&shadow.root, NODE_SIZE);
    void *_Atomic *node = root ? os_map_once(&root[address >> (SHADOW_LEAF_BITS + SHADOW_NODE_BITS)], NODE_SIZE) : NULL;
    if (!node)
        return NULL;
    os_map_once(&node[(address >> SHADOW_LEAF_BITS) % (1 << SHADOW_NODE_BITS)], LEAF_SIZE);
    _Atomic uint32_t *word = shadow_word(address);
    return word;
}
