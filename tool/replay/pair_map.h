/* A hash table from two 64-bit keys to a pointer. A replay does several look-ups per sample. GHashTable needs an
 * allocated key and an indirect call for each, and would take most of the replay's time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pair_entry {
    uint64_t first, second;
    void *value; /* NULL if vacant */
};

/* A zeroed struct is an empty map. */
struct pair_map {
    struct pair_entry *entries;
    size_t count, capacity;
};

static inline size_t pair_map_home(const struct pair_map *map, uint64_t first, uint64_t second)
{
    uint64_t hash = (first ^ second * UINT64_C(0xbf58476d1ce4e5b9)) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(hash >> 32) & (map->capacity - 1);
}

static inline struct pair_entry *pair_map_probe(const struct pair_map *map, uint64_t first, uint64_t second)
{
    struct pair_entry *entry = &map->entries[pair_map_home(map, first, second)];
    while (entry->value && (entry->first != first || entry->second != second))
        entry = entry + 1 < map->entries + map->capacity ? entry + 1 : map->entries;
    return entry;
}

static inline void *pair_map_get(const struct pair_map *map, uint64_t first, uint64_t second)
{
    return map->count ? pair_map_probe(map, first, second)->value : NULL;
}

/* `value` is not NULL. Returns the value that it replaces, or NULL. */
void *pair_map_put(struct pair_map *map, uint64_t first, uint64_t second, void *value);
/* Removes an entry and returns its value, or NULL. */
void *pair_map_take(struct pair_map *map, uint64_t first, uint64_t second);
/* `release` may be NULL. */
void pair_map_clear(struct pair_map *map, void (*release)(void *));

#define PAIR_MAP_EACH(entry, map)                                                                                      \
    for (struct pair_entry *entry = (map)->entries; entry && entry < (map)->entries + (map)->capacity; entry++)        \
        if (entry->value)
