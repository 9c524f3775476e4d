#include "alloc/sample_copy.h"

#include "format/checksum.h"

enum { FIRST_BUCKETS = 512 };

/* The frames are followed by the type and the pool's name. */
struct shared_part {
    struct shared_part *next;
    size_t users;
    uint32_t hash, frame_count;
    uint32_t type_length, pool_length;
    uint64_t frames[];
};

static size_t size_of(const struct shared_part *part)
{
    return sizeof *part + part->frame_count * sizeof *part->frames + part->type_length + part->pool_length;
}

static struct text type_of(const struct shared_part *part)
{
    return (struct text){(const char *)(part->frames + part->frame_count), part->type_length};
}

static struct text pool_of(const struct shared_part *part)
{
    return (struct text){type_of(part).data + part->type_length, part->pool_length};
}

static bool is_same_text(struct text a, struct text b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static char *put_text(char *out, struct text text)
{
    return text.length ? mempcpy(out, text.data, text.length) : out;
}

static struct shared_part **bucket_of(const struct sample_store *store, uint32_t hash)
{
    return &store->buckets[hash & (store->bucket_count - 1)];
}

static bool grow(struct sample_store *store)
{
    struct sample_store larger = {.bucket_count = store->bucket_count ? 2 * store->bucket_count : FIRST_BUCKETS};
    larger.buckets = os_map(larger.bucket_count * sizeof(void *));
    if (!larger.buckets)
        return false;
    for (size_t i = 0; i < store->bucket_count; i++) {
        for (struct shared_part *part = store->buckets[i], *next; part; part = next) {
            next = part->next;
            part->next = *bucket_of(&larger, part->hash);
            *bucket_of(&larger, part->hash) = part;
        }
    }
    os_unmap((void *)store->buckets, store->bucket_count * sizeof(void *));
    store->buckets = larger.buckets;
    store->bucket_count = larger.bucket_count;
    return true;
}

static struct shared_part *share(struct sample_store *store, const struct sample_record *sample)
{
    if (store->part_count >= store->bucket_count && !grow(store))
        return NULL;
    size_t frames_size = sample->frame_count * sizeof *sample->frames;
    uint64_t hash = checksum(sample->frames, frames_size, 0);
    hash = sample->type.length ? checksum(sample->type.data, sample->type.length, hash) : hash;
    hash = sample->pool.length ? checksum(sample->pool.data, sample->pool.length, hash) : hash;
    struct shared_part **bucket = bucket_of(store, (uint32_t)hash);
    for (struct shared_part *part = *bucket; part; part = part->next)
        if (part->frame_count == sample->frame_count && memcmp(part->frames, sample->frames, frames_size) == 0 &&
            is_same_text(type_of(part), sample->type) && is_same_text(pool_of(part), sample->pool))
            return part;
    const struct shared_part head = {
        *bucket, 0, (uint32_t)hash, sample->frame_count, (uint32_t)sample->type.length, (uint32_t)sample->pool.length};
    struct shared_part *part = slab_take(&store->slab, size_of(&head));
    if (!part)
        return NULL;
    *part = head;
    put_text(put_text(mempcpy(part->frames, sample->frames, frames_size), sample->type), sample->pool);
    store->part_count++;
    return *bucket = part;
}

struct sample_copy *sample_copy_new(struct sample_store *store, struct sample_origin origin,
                                    const struct sample_record *sample)
{
    struct sample_copy *copy = slab_take(&store->slab, sizeof *copy);
    struct shared_part *part = copy ? share(store, sample) : NULL;
    if (!part) {
        slab_give(&store->slab, copy, sizeof *copy);
        return NULL;
    }
    part->users++;
    *copy = (struct sample_copy){origin, sample->id,   sample->address, sample->size, sample->task, sample->probability,
                                 part,   sample->flags};
    return copy;
}

void sample_copy_free(struct sample_store *store, struct sample_copy *copy)
{
    struct shared_part *part = copy->shared;
    slab_give(&store->slab, copy, sizeof *copy);
    if (--part->users > 0)
        return;
    /* It may be missing, if the store was emptied after a fork. */
    struct shared_part **link = store->buckets ? bucket_of(store, part->hash) : NULL;
    while (link && *link && *link != part)
        link = &(*link)->next;
    if (link && *link) {
        *link = part->next;
        store->part_count--;
    }
    slab_give(&store->slab, part, size_of(part));
}

struct sample_record sample_copy_read(const struct sample_copy *copy)
{
    const struct shared_part *part = copy->shared;
    return (struct sample_record){.id = copy->id,
                                  .address = copy->address,
                                  .size = copy->size,
                                  .task = copy->task,
                                  .probability = copy->probability,
                                  .type = type_of(part),
                                  .pool = pool_of(part),
                                  .frames = part->frames,
                                  .frame_count = part->frame_count,
                                  .flags = copy->flags};
}
