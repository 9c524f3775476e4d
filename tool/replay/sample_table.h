/* A process's live samples, by id. Ids mostly count up, so their low bits are the hash. Samples close in time are then
 * close in memory, and a look-up nearly always ends at the first entry. */
#pragma once

#include "tool/replay/replay.h"

struct sample_entry {
    uint64_t id;
    struct sample_entry *next;
    struct sample sample;
};

enum { SAMPLE_TABLE_SMALL = 1 << 17 };

/* A zeroed struct is an empty table. */
struct sample_table {
    struct sample_entry **buckets;
    size_t count, capacity;
    struct sample_entry *spare;
};

void sample_table_grow(struct sample_table *table);
/* Calls `visit`, unless it is NULL, with each sample that is left. */
void sample_table_clear(struct sample_table *table,
                        void (*visit)(void *context, struct sample *sample, uint64_t time_ns), void *context,
                        uint64_t time_ns);

static inline struct sample_entry **sample_table_bucket(const struct sample_table *table, uint64_t id)
{
    /* A short-lived thread uses only the first few ids of its range. The second term spreads those over the buckets. */
    return &table->buckets[(id + (id >> 8) * 17) & (table->capacity - 1)];
}

#define SAMPLE_TABLE_EACH(entry, table)                                                                                \
    for (size_t entry##_bucket = 0; entry##_bucket < (table)->capacity; entry##_bucket++)                              \
        for (const struct sample_entry *entry = (table)->buckets[entry##_bucket]; entry; entry = entry->next)

/* Returns room for the sample. */
static inline struct sample *sample_table_add(struct sample_table *table, uint64_t id)
{
    /* A small table is kept sparse, because each collision costs a branch misprediction. */
    if (G_UNLIKELY((table->capacity < SAMPLE_TABLE_SMALL ? 8 : 2) * table->count >= table->capacity))
        sample_table_grow(table);
    struct sample_entry *entry = table->spare;
    if (G_LIKELY(entry))
        table->spare = entry->next;
    else
        entry = g_new(struct sample_entry, 1);
    struct sample_entry **bucket = sample_table_bucket(table, id);
    entry->id = id;
    entry->next = *bucket;
    *bucket = entry;
    table->count++;
    return &entry->sample;
}

static inline bool sample_table_holds(const struct sample_table *table, uint64_t id)
{
    const struct sample_entry *entry = table->count ? *sample_table_bucket(table, id) : NULL;
    while (entry && entry->id != id)
        entry = entry->next;
    return entry != NULL;
}

/* The sample stays valid until the next one is added. NULL if there is none. */
static inline struct sample *sample_table_take(struct sample_table *table, uint64_t id)
{
    if (G_UNLIKELY(table->count == 0))
        return NULL;
    struct sample_entry **link = sample_table_bucket(table, id);
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    struct sample_entry *entry = *link;
    if (!entry)
        return NULL;
    *link = entry->next;
    entry->next = table->spare;
    table->spare = entry;
    table->count--;
    return &entry->sample;
}
