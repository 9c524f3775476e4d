#include "alloc/pools.h"

#include "alloc/live.h"
#include "alloc/sample_log.h"
#include "os/lock.h"

enum { FIRST_CAPACITY = 16 };

/* An open-addressed set of keys. The key of a freed block stays in it until the set is rebuilt. */
struct pool_samples {
    uint32_t tag;
    size_t count, capacity;
    uintptr_t keys[];
};

static struct os_lock lock;
static struct slab slab;
static uint64_t tags_in_use[LIVE_TAGS / 64] = {(2 << LIVE_TAG_CUSTOM) - 1};

static void lock_pools(void)
{
    if (!os_lock(&lock, LOCK_POOLS))
        memset(&slab, 0, sizeof slab);
}

static size_t size_for(size_t capacity)
{
    return sizeof(struct pool_samples) + capacity * sizeof(uintptr_t);
}

static void insert(struct pool_samples *set, uintptr_t key)
{
    size_t index = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    while (set->keys[index &= set->capacity - 1] && set->keys[index] != key)
        index++;
    set->count += !set->keys[index];
    set->keys[index] = key;
}

/* 0 if all are in use. */
static uint32_t take_tag(void)
{
    for (uint32_t word = 0; word < COUNT_OF(tags_in_use); word++) {
        if (tags_in_use[word] == UINT64_MAX)
            continue;
        uint32_t bit = (uint32_t)__builtin_ctzll(~tags_in_use[word]);
        tags_in_use[word] |= UINT64_C(1) << bit;
        return word * 64 + bit;
    }
    return 0;
}

static struct pool_samples *rebuild(const struct pool_samples *old)
{
    size_t kept = 0;
    for (size_t i = 0; old && i < old->capacity; i++)
        kept += old->keys[i] && live_holds(image_heap_serial(image.serial), old->keys[i]);
    size_t capacity = FIRST_CAPACITY;
    while (capacity < 4 * kept)
        capacity *= 2;
    struct pool_samples *set = slab_take(&slab, size_for(capacity));
    if (!set)
        return NULL;
    memset(set, 0, size_for(capacity));
    set->tag = old ? old->tag : take_tag();
    if (!set->tag) {
        slab_give(&slab, set, size_for(capacity));
        return NULL;
    }
    set->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->keys[i] && live_holds(image_heap_serial(image.serial), old->keys[i]))
            insert(set, old->keys[i]);
    return set;
}

void pools_track(struct thread *thread, spall_pool_t *pool, const void *block, const struct sample_record *sample)
{
    lock_pools();
    struct pool_samples *old = pool->samples;
    struct pool_samples *set = old && 2 * old->count < old->capacity ? old : rebuild(old);
    if (set) {
        insert(set, live_key(block, set->tag));
        __atomic_store_n(&pool->samples, set, __ATOMIC_RELAXED);
        /* Under the lock, or a rebuild could drop the key as not live. */
        sample_log_track(thread, live_key(block, set->tag), sample);
    } else {
        image_count_loss(LOSS_UNTRACKED_SAMPLES);
    }
    if (set && old && set != old)
        slab_give(&slab, old, size_for(old->capacity));
    os_unlock(&lock);
}

uintptr_t pools_key(const spall_pool_t *pool, const void *block)
{
    lock_pools();
    const struct pool_samples *set = pool->samples;
    uintptr_t key = set ? live_key(block, set->tag) : 0;
    os_unlock(&lock);
    return key;
}

void pools_release(struct thread *thread, spall_pool_t *pool)
{
    lock_pools();
    struct pool_samples *set = __atomic_exchange_n(&pool->samples, NULL, __ATOMIC_RELAXED);
    os_unlock(&lock);
    if (!set)
        return;
    uint32_t serial = image.serial;
    for (size_t i = 0; i < set->capacity; i++)
        if (set->keys[i])
            sample_log_end(thread, serial, live_take(image_heap_serial(serial), set->keys[i]), NULL);
    lock_pools();
    tags_in_use[set->tag / 64] &= ~(UINT64_C(1) << set->tag % 64);
    slab_give(&slab, set, size_for(set->capacity));
    os_unlock(&lock);
}
