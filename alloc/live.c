#include "alloc/live.h"

#include <stddef.h>

#include "os/lock.h"
#include "os/memory.h"

enum {
    SHARD_BITS = LIVE_FILTER_BITS - LIVE_REGION_BITS,
    COUNTERS_PER_SHARD = 1 << (LIVE_FILTER_BITS - SHARD_BITS),
    FIRST_CAPACITY = 256
};
/* A counter that gets here stays here, which costs speed and never an entry. */
enum { SATURATED = UINT8_MAX };

struct entry {
    uintptr_t key; /* 0 if vacant */
    uint64_t token;
};

/* An open-addressed table, and the run of filter counters that its lock also guards. */
struct shard {
    _Alignas(64) struct os_lock lock;
    _Atomic uint32_t serial;
    size_t count, capacity;
    struct entry *entries;
};

_Alignas(64) _Atomic uint8_t live_filter[1 << LIVE_FILTER_BITS];
static struct shard shards[1 << SHARD_BITS];

static size_t home_of(const struct shard *shard, uintptr_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (shard->capacity - 1);
}

static struct entry *find(const struct shard *shard, uintptr_t key)
{
    size_t index = home_of(shard, key);
    while (shard->entries[index].key && shard->entries[index].key != key)
        index = (index + 1) & (shard->capacity - 1);
    return &shard->entries[index];
}

static void adjust_filter(uintptr_t key, int change)
{
    _Atomic uint8_t *counter = &live_filter[live_filter_index(key)];
    uint8_t count = LOAD_RELAXED(*counter);
    if (count != SATURATED)
        STORE_RELAXED(*counter, (uint8_t)(count + change));
}

static OS_NOINLINE void empty_shard(struct shard *shard, uint32_t serial, bool is_intact)
{
    if (is_intact)
        os_unmap(shard->entries, shard->capacity * sizeof *shard->entries);
    shard->entries = NULL;
    shard->count = shard->capacity = 0;
    shard->serial = serial;
    _Atomic uint8_t *counters = live_filter + (shard - shards) * COUNTERS_PER_SHARD;
    for (size_t i = 0; i < COUNTERS_PER_SHARD; i++)
        if (LOAD_RELAXED(counters[i]) != 0 && LOAD_RELAXED(counters[i]) != SATURATED)
            STORE_RELAXED(counters[i], 0);
}

static OS_ALWAYS_INLINE struct shard *lock_shard(uint32_t serial, uintptr_t key)
{
    struct shard *shard = &shards[live_filter_index(key) / COUNTERS_PER_SHARD];
    bool is_intact = os_lock(&shard->lock);
    if (UNLIKELY(!is_intact || (int32_t)(serial - shard->serial) > 0))
        empty_shard(shard, serial, is_intact);
    return shard;
}

static OS_NOINLINE bool resize(struct shard *shard, size_t capacity)
{
    struct shard resized = {.capacity = capacity, .entries = os_map(capacity * sizeof(struct entry))};
    if (!resized.entries)
        return false;
    for (size_t i = 0; i < shard->capacity; i++)
        if (shard->entries[i].key)
            *find(&resized, shard->entries[i].key) = shard->entries[i];
    struct entry *old = shard->entries;
    size_t old_size = shard->capacity * sizeof *old;
    shard->entries = resized.entries;
    shard->capacity = capacity;
    os_unmap(old, old_size);
    return true;
}

bool live_put(uint32_t serial, uintptr_t key, uint64_t token, uint64_t *replaced)
{
    struct shard *shard = lock_shard(serial, key);
    *replaced = 0;
    bool has_room = shard->serial == serial && (2 * shard->count < shard->capacity ||
                                                resize(shard, shard->capacity ? 2 * shard->capacity : FIRST_CAPACITY));
    if (has_room) {
        struct entry *entry = find(shard, key);
        if (entry->key) {
            *replaced = entry->token;
        } else {
            shard->count++;
            adjust_filter(key, 1);
        }
        *entry = (struct entry){key, token};
    }
    os_unlock(&shard->lock);
    return has_room;
}

/* Closes the gap with later entries of the run, so that no tombstones pile up in a long-lived process. */
static void remove_entry(struct shard *shard, size_t gap)
{
    const size_t mask = shard->capacity - 1;
    for (size_t next = (gap + 1) & mask; shard->entries[next].key; next = (next + 1) & mask) {
        if (((next - home_of(shard, shard->entries[next].key)) & mask) >= ((next - gap) & mask)) {
            shard->entries[gap] = shard->entries[next];
            gap = next;
        }
    }
    shard->entries[gap].key = 0;
    shard->count--;
}

uint64_t live_take(uint32_t serial, uintptr_t key)
{
    struct shard *shard = lock_shard(serial, key);
    struct entry *entry = shard->count && shard->serial == serial ? find(shard, key) : NULL;
    uint64_t token = 0;
    if (entry && entry->key) {
        token = entry->token;
        remove_entry(shard, (size_t)(entry - shard->entries));
        adjust_filter(key, -1);
        if (UNLIKELY(shard->capacity > FIRST_CAPACITY && 32 * shard->count < shard->capacity))
            resize(shard, shard->capacity / 2);
    }
    os_unlock(&shard->lock);
    return token;
}

bool live_holds(uint32_t serial, uintptr_t key)
{
    struct shard *shard = lock_shard(serial, key);
    bool holds = shard->count && shard->serial == serial && find(shard, key)->key;
    os_unlock(&shard->lock);
    return holds;
}

bool live_visit(uint32_t serial, void (*visit)(void *context, uint64_t token), void *context)
{
    for (struct shard *shard = shards; shard < shards + COUNT_OF(shards); shard++) {
        /* A shard of an earlier image may have been locked at a fork. */
        if (LOAD_RELAXED(shard->serial) != serial)
            continue;
        if (!os_lock_briefly(&shard->lock))
            return false;
        for (size_t i = 0; i < shard->capacity; i++)
            if (shard->entries[i].key)
                visit(context, shard->entries[i].token);
        os_unlock(&shard->lock);
    }
    return true;
}

void live_flag(const void *block)
{
    STORE_RELAXED(live_filter[live_filter_index((uintptr_t)block)], SATURATED);
}
