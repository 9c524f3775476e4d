#include "tool/replay/pair_map.h"

#include <glib.h>

enum { FIRST_CAPACITY = 16 };

static void grow(struct pair_map *map)
{
    struct pair_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY};
    larger.entries = g_new0(struct pair_entry, larger.capacity);
    PAIR_MAP_EACH (entry, map)
        *pair_map_probe(&larger, entry->first, entry->second) = *entry;
    g_free(map->entries);
    *map = larger;
}

void *pair_map_put(struct pair_map *map, uint64_t first, uint64_t second, void *value)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct pair_entry *entry = pair_map_probe(map, first, second);
    void *replaced = entry->value;
    map->count += replaced == NULL;
    *entry = (struct pair_entry){first, second, value};
    return replaced;
}

void *pair_map_take(struct pair_map *map, uint64_t first, uint64_t second)
{
    struct pair_entry *found = map->count ? pair_map_probe(map, first, second) : NULL;
    void *value = found ? found->value : NULL;
    if (!value)
        return NULL;
    /* Reinsert the rest of the probe sequence, since some of its entries may belong in the freed position. */
    map->count--;
    found->value = NULL;
    for (size_t i = (size_t)(found - map->entries); map->entries[i = (i + 1) & (map->capacity - 1)].value;) {
        struct pair_entry moved = map->entries[i];
        map->entries[i].value = NULL;
        *pair_map_probe(map, moved.first, moved.second) = moved;
    }
    return value;
}

void pair_map_clear(struct pair_map *map, void (*release)(void *))
{
    if (release)
        PAIR_MAP_EACH (entry, map)
            release(entry->value);
    g_free(map->entries);
    *map = (struct pair_map){0};
}
