#include "os/memory.h"

#include "os/compiler.h"

enum { MIN_ARENA_BLOCK = 64 << 10, ARENA_GROWTH_DIVISOR = 8, ARENA_ALIGNMENT = 16 };

void *os_map_once(void *_Atomic *slot, size_t size)
{
    void *memory = LOAD_ACQUIRE(*slot);
    void *fresh = memory ? NULL : os_map(size);
    if (!fresh || atomic_compare_exchange_strong(slot, &memory, fresh))
        return fresh ? fresh : memory;
    os_unmap(fresh, size);
    return memory;
}

void *os_arena_take(struct os_arena *arena, size_t size)
{
    size = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (!arena->next || arena->next > arena->end || size > (size_t)(arena->end - arena->next)) {
        /* Blocks grow with the arena, since each may count against the program's limit on mappings. */
        size_t block_size = arena->size / ARENA_GROWTH_DIVISOR;
        block_size = block_size > MIN_ARENA_BLOCK ? block_size : MIN_ARENA_BLOCK;
        block_size = block_size > size ? block_size : size;
        char *block = os_map(block_size);
        if (!block)
            return NULL;
        *arena = (struct os_arena){block, block + block_size, arena->size + block_size};
    }
    void *piece = arena->next;
    arena->next += size;
    return piece;
}
