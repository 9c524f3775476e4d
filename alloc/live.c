#include "alloc/live.h"

#include <stddef.h>
#include <string.h>

#include "os/lock.h"
#include "os/memory.h"

enum { SHARD_BITS = 6, WORDS_PER_SHARD = LIVE_FILTER_WORDS >> SHARD_BITS, SMALL_CAPACITY = 8, FIRST_CAPACITY = 256 };
/* A saturated counter is never decremented. That can slow frees down, but never loses an entry. */
enum { SATURATED = UINT8_MAX };

struct entry {
    uintptr_t key; /* 0 if vacant */
    uint64_t token;
};

/* An open-addressed table, and the run of filter words that its lock also guards. */
struct shard {
    _Alignas(64) struct os_lock lock;
    _Atomic uint32_t serial;
    bool keeps_bits; /* there was no memory for `extras`, so no bit can be cleared */
    /* For each filter bit, how many entries it stands for beyond the first. Mapped when two first share a bit. */
    void *_Atomic extras;
    size_t count, capacity;
    struct entry *entries;
    /* `entries` at first, so that a process with few samples does not map a page for each shard. */
    struct entry small[SMALL_CAPACITY];
};

_Alignas(64) _Atomic uint64_t live_filter[LIVE_FILTER_WORDS];
_Atomic uint64_t *_Atomic live_filter_in_use;
static struct shard shards[1 << SHARD_BITS];

static OS_ALWAYS_INLINE size_t home_of(const struct shard *shard, uintptr_t key)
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

static _Atomic uint8_t *extra_in(void *extras, size_t word, uint32_t bit)
{
    return (_Atomic uint8_t *)extras + word % WORDS_PER_SHARD * 64 + bit;
}

static OS_NOINLINE void add_extras(struct shard *shard, uint32_t word, uint32_t bit, unsigned amount)
{
    void *extras = os_map_once(&shard->extras, (size_t)WORDS_PER_SHARD * 64);
    if (!extras) {
        shard->keeps_bits = true;
        return;
    }
    unsigned count = LOAD_RELAXED(*extra_in(extras, word, bit)) + amount;
    STORE_RELAXED(*extra_in(extras, word, bit), (uint8_t)(count < SATURATED ? count : SATURATED));
}

static inline void add_to_filter(struct shard *shard, uintptr_t key)
{
    uint32_t word = live_filter_word(key), bit = live_filter_bit(key);
    uint64_t bits = LOAD_RELAXED(live_filter[word]);
    STORE_RELAXED(live_filter[word], bits | UINT64_C(1) << bit);
    if (UNLIKELY(bits >> bit & 1))
        add_extras(shard, word, bit, 1);
}

static inline void remove_from_filter(struct shard *shard, uintptr_t key)
{
    uint32_t word = live_filter_word(key), bit = live_filter_bit(key);
    void *extras = LOAD_RELAXED(shard->extras);
    uint8_t count = extras ? LOAD_RELAXED(*extra_in(extras, word, bit)) : 0;
    if (UNLIKELY(count))
        STORE_RELAXED(*extra_in(extras, word, bit), (uint8_t)(count - (count != SATURATED)));
    else if (LIKELY(!shard->keeps_bits))
        STORE_RELAXED(live_filter[word], LOAD_RELAXED(live_filter[word]) & ~(UINT64_C(1) << bit));
}

static void clear_word(const struct shard *shard, size_t word)
{
    void *extras = shard->extras;
    uint64_t kept = shard->keeps_bits ? LOAD_RELAXED(live_filter[word]) : 0;
    for (uint32_t bit = 0; extras && bit < 64; bit++) {
        uint8_t count = LOAD_RELAXED(*extra_in(extras, word, bit));
        if (count == SATURATED)
            kept |= UINT64_C(1) << bit;
        else if (count)
            STORE_RELAXED(*extra_in(extras, word, bit), 0);
    }
    STORE_RELAXED(live_filter[word], kept);
}

static void release_entries(const struct shard *shard, struct entry *entries, size_t capacity)
{
    if (entries != shard->small)
        os_unmap(entries, capacity * sizeof *entries);
}

static void use_filter(void)
{
    _Atomic uint64_t *none = NULL;
    atomic_compare_exchange_strong(&live_filter_in_use, &none, live_filter);
}

/* A shard's first use comes here too. */
static OS_NOINLINE void empty_shard(struct shard *shard, uint32_t serial, bool is_intact)
{
    use_filter();
    if (is_intact)
        release_entries(shard, shard->entries, shard->capacity);
    shard->entries = memset(shard->small, 0, sizeof shard->small);
    shard->capacity = SMALL_CAPACITY;
    shard->count = 0;
    shard->serial = serial;
    size_t first = (size_t)(shard - shards) * WORDS_PER_SHARD;
    for (size_t word = first; word < first + WORDS_PER_SHARD; word++)
        if (LOAD_RELAXED(live_filter[word]))
            clear_word(shard, word);
}

static OS_ALWAYS_INLINE struct shard *lock_shard(uint32_t serial, uintptr_t key)
{
    struct shard *shard = &shards[live_filter_word(key) / WORDS_PER_SHARD];
    bool is_intact = os_lock(&shard->lock, LOCK_LIVE_SHARD);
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
    size_t old_capacity = shard->capacity;
    shard->entries = resized.entries;
    shard->capacity = capacity;
    release_entries(shard, old, old_capacity);
    return true;
}

bool live_put(uint32_t serial, uintptr_t key, uint64_t token, uint64_t *replaced)
{
    struct shard *shard = lock_shard(serial, key);
    *replaced = 0;
    bool has_room = shard->serial == serial &&
                    (2 * shard->count < shard->capacity ||
                     resize(shard, shard->capacity < FIRST_CAPACITY ? FIRST_CAPACITY : 2 * shard->capacity));
    if (has_room) {
        struct entry *entry = find(shard, key);
        if (entry->key) {
            *replaced = entry->token;
        } else {
            shard->count++;
            add_to_filter(shard, key);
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
        remove_from_filter(shard, key);
        if (UNLIKELY(shard->capacity > FIRST_CAPACITY && 32 * shard->count < shard->capacity))
            resize(shard, shard->capacity / 2);
    }
    os_unlock(&shard->lock);
    return token;
}

/* It reads without the lock, which is safe because prefetching a wrong address does no harm. */
__attribute__((no_sanitize("thread", "undefined"))) void live_prefetch(uintptr_t key)
{
    const struct shard *shard = &shards[live_filter_word(key) / WORDS_PER_SHARD];
    __builtin_prefetch(shard->entries + home_of(shard, key));
}

__attribute__((no_sanitize("thread"))) uint64_t live_count(uint32_t serial)
{
    uint64_t count = 0;
    for (const struct shard *shard = shards; shard < shards + COUNT_OF(shards); shard++)
        count += LOAD_RELAXED(shard->serial) == serial ? shard->count : 0;
    return count;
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
        if (LOAD_RELAXED(shard->serial) != serial || os_lock_was_held_at_fork(&shard->lock))
            continue;
        if (!os_lock_briefly(&shard->lock, LOCK_LIVE_SHARD))
            return false;
        for (size_t i = 0; i < shard->capacity; i++)
            if (shard->entries[i].key)
                visit(context, shard->entries[i].token);
        os_unlock(&shard->lock);
    }
    return true;
}

bool live_bypass_filter(void)
{
    use_filter();
    _Atomic uint64_t *in_use = live_filter;
    void *full = live_filter_in_use == in_use ? os_map(sizeof live_filter) : NULL;
    if (full && !atomic_compare_exchange_strong(&live_filter_in_use, &in_use, memset(full, 0xff, sizeof live_filter)))
        os_unmap(full, sizeof live_filter);
    return live_filter_in_use != live_filter;
}

void live_flag(const void *block)
{
    uint32_t word = live_filter_word((uintptr_t)block), bit = live_filter_bit((uintptr_t)block);
    use_filter();
    add_extras(&shards[word / WORDS_PER_SHARD], word, bit, SATURATED);
    live_filter[word] |= UINT64_C(1) << bit;
}
