/* A process's live samples, by id. There may be many millions, so each has only the fields in which samples from one
 * place in the code differ, and shares the rest. Ids mostly count up, so their low bits are the hash. */
#pragma once

#include "tool/replay/replay.h"

/* Holds the shared fields. The others are filled in each time that one of its users is visited. */
struct shared_sample {
    struct sample sample;
    size_t references;
};

/* A copy of `sample`, with one reference. */
struct shared_sample *shared_sample_new(const struct sample *sample);

static inline void shared_sample_release(struct shared_sample *shared)
{
    if (shared && --shared->references == 0)
        g_free(shared);
}

/* Whether `sample` can use it. */
bool shared_sample_fits(const struct shared_sample *shared, const struct sample *sample);

struct sample_entry {
    uint64_t id;
    uint32_t next; /* an index of `entries`, or 0 */
    uint32_t size; /* UINT32_MAX if it is too large, in which case `shared` has no other user */
    void *user;
    uint64_t time_ns;
    struct shared_sample *shared; /* NULL if the entry is spare */
};

/* A zeroed struct is an empty table. */
struct sample_table {
    uint32_t *buckets;
    struct sample_entry *entries; /* the first is not used */
    size_t count, bucket_count, grows_at;
    uint32_t entry_count, entry_capacity, spare;
    struct shared_sample *taken; /* keeps the result of sample_table_take valid */
};

void sample_table_grow(struct sample_table *table);
uint32_t sample_table_new_entry(struct sample_table *table);
/* Calls `visit`, unless it is NULL, with each sample that is left. */
void sample_table_clear(struct sample_table *table,
                        void (*visit)(void *context, struct sample *sample, uint64_t time_ns), void *context,
                        uint64_t time_ns);

static inline uint32_t *sample_table_bucket(const struct sample_table *table, uint64_t id)
{
    /* A short-lived thread uses only the first few ids of its range. The second term spreads those over the buckets. */
    return &table->buckets[(id + (id >> 8) * 17) & (table->bucket_count - 1)];
}

#define SAMPLE_TABLE_EACH(entry, table)                                                                                \
    for (const struct sample_entry *entry = (table)->entries, *entry##_last = sample_table_last(table);                \
         entry != entry##_last;)                                                                                       \
        if ((++entry)->shared)

static inline const struct sample_entry *sample_table_last(const struct sample_table *table)
{
    return table->entries ? table->entries + table->entry_count : NULL;
}

/* Adds the sample that `shared` holds now, and takes a reference. */
static inline void sample_table_add(struct sample_table *table, uint64_t id, struct shared_sample *shared)
{
    if (G_UNLIKELY(table->count >= table->grows_at))
        sample_table_grow(table);
    uint32_t index = table->spare;
    if (index)
        table->spare = table->entries[index].next;
    else
        index = sample_table_new_entry(table);
    uint32_t *bucket = sample_table_bucket(table, id);
    const struct sample *sample = &shared->sample;
    table->entries[index] = (struct sample_entry){
        id, *bucket, (uint32_t)MIN(sample->size, UINT32_MAX), sample->user, sample->time_ns, shared};
    shared->references++;
    *bucket = index;
    table->count++;
}

/* Adds a copy that shares nothing. */
void sample_table_add_copy(struct sample_table *table, uint64_t id, const struct sample *sample);

static inline uint32_t *sample_table_link(const struct sample_table *table, uint64_t id)
{
    uint32_t *link = sample_table_bucket(table, id);
    while (*link && table->entries[*link].id != id)
        link = &table->entries[*link].next;
    return link;
}

static inline bool sample_table_holds(const struct sample_table *table, uint64_t id)
{
    return table->count && *sample_table_link(table, id);
}

/* Valid until the table's next use. The shared fields must not be changed. */
static inline struct sample *sample_of_entry(const struct sample_entry *entry)
{
    struct sample *sample = &entry->shared->sample;
    sample->user = entry->user;
    sample->time_ns = entry->time_ns;
    if (G_LIKELY(entry->size < UINT32_MAX))
        sample->size = entry->size;
    return sample;
}

/* Removes a sample, and returns it as sample_of_entry does. NULL if there is none. */
static inline struct sample *sample_table_take(struct sample_table *table, uint64_t id)
{
    uint32_t *link = G_LIKELY(table->count) ? sample_table_link(table, id) : NULL;
    if (G_UNLIKELY(!link || !*link))
        return NULL;
    uint32_t index = *link;
    struct sample_entry *entry = &table->entries[index];
    struct sample *sample = sample_of_entry(entry);
    shared_sample_release(table->taken);
    table->taken = g_steal_pointer(&entry->shared);
    *link = entry->next;
    entry->next = table->spare;
    table->spare = index;
    table->count--;
    return sample;
}
