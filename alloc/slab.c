#include "alloc/slab.h"

void *slab_take(struct slab *slab, size_t size)
{
    size_t class = (size - 1) / SLAB_STEP;
    if (class >= SLAB_CLASSES)
        return os_map(size);
    void **piece = slab->spare[class];
    if (!piece)
        return os_arena_take(&slab->arena, (class + 1) * SLAB_STEP);
    slab->spare[class] = *piece;
    return piece;
}

void slab_give(struct slab *slab, void *piece, size_t size)
{
    size_t class = (size - 1) / SLAB_STEP;
    if (class >= SLAB_CLASSES || !piece) {
        os_unmap(piece, size);
        return;
    }
    *(void **)piece = slab->spare[class];
    slab->spare[class] = piece;
}
