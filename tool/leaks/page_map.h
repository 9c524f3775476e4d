/* A map from pages to indexes. Neighbouring pages share cache lines, which they would not in a hash table. */
#pragma once

#include <glib.h>

#include "tool/replay/pair_map.h"

enum { COPY_PAGE_SIZE = 4096, PAGE_MAP_LEAF = 512 };
#define NO_INDEX UINT32_MAX

/* A zeroed struct is an empty map. */
struct page_map {
    struct pair_map leaves; /* each has indexes plus one */
};

static inline uint32_t page_map_get(const struct page_map *map, uint64_t address)
{
    uint64_t page = address / COPY_PAGE_SIZE;
    const uint32_t *leaf = pair_map_get(&map->leaves, page / PAGE_MAP_LEAF, 0);
    return leaf ? leaf[page % PAGE_MAP_LEAF] - 1 : NO_INDEX;
}

static inline void page_map_put(struct page_map *map, uint64_t address, uint32_t index)
{
    uint64_t page = address / COPY_PAGE_SIZE;
    uint32_t *leaf = pair_map_get(&map->leaves, page / PAGE_MAP_LEAF, 0);
    if (!leaf)
        pair_map_put(&map->leaves, page / PAGE_MAP_LEAF, 0, leaf = g_new0(uint32_t, PAGE_MAP_LEAF));
    leaf[page % PAGE_MAP_LEAF] = index + 1;
}

static inline void page_map_clear(struct page_map *map)
{
    pair_map_clear(&map->leaves, g_free);
}
