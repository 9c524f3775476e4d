#include "tool/replay/sample_table.h"

enum { FIRST_CAPACITY = 64, MANY_BUCKETS = 1 << 20 };

struct shared_sample *shared_sample_new(const struct sample *sample)
{
    struct shared_sample *shared = g_new(struct shared_sample, 1);
    *shared = (struct shared_sample){*sample, 1};
    return shared;
}

bool shared_sample_fits(const struct shared_sample *shared, const struct sample *sample)
{
    const struct sample *other = &shared->sample;
    return sample->stack == other->stack && sample->type == other->type && sample->weight == other->weight &&
           sample->flags == other->flags && sample->thread == other->thread && sample->evidence == other->evidence &&
           sample->pool == other->pool && sample->task == other->task && sample->holder == other->holder &&
           sample->size < UINT32_MAX && other->size < UINT32_MAX;
}

void sample_table_grow(struct sample_table *table)
{
    table->bucket_count = MAX(2 * table->bucket_count, FIRST_CAPACITY);
    /* A small table is kept sparse, because each collision costs a branch misprediction. */
    table->grows_at = table->bucket_count < MANY_BUCKETS ? table->bucket_count / 8 : 2 * table->bucket_count;
    g_free(table->buckets);
    table->buckets = g_new0(uint32_t, table->bucket_count);
    for (uint32_t index = 1; index <= table->entry_count; index++) {
        struct sample_entry *entry = &table->entries[index];
        if (entry->shared) {
            uint32_t *bucket = sample_table_bucket(table, entry->id);
            entry->next = *bucket;
            *bucket = index;
        }
    }
}

uint32_t sample_table_new_entry(struct sample_table *table)
{
    if (table->entry_count + 1 >= table->entry_capacity) {
        if (table->entry_capacity > UINT32_MAX / 2)
            g_error("more than %u samples are live at once", table->entry_count);
        table->entry_capacity = MAX(2 * table->entry_capacity, FIRST_CAPACITY);
        table->entries = g_renew(struct sample_entry, table->entries, table->entry_capacity);
    }
    return ++table->entry_count;
}

void sample_table_add_copy(struct sample_table *table, uint64_t id, const struct sample *sample)
{
    struct shared_sample *shared = shared_sample_new(sample);
    shared->references = 0;
    sample_table_add(table, id, shared);
}

void sample_table_clear(struct sample_table *table,
                        void (*visit)(void *context, struct sample *sample, uint64_t time_ns), void *context,
                        uint64_t time_ns)
{
    SAMPLE_TABLE_EACH (entry, table) {
        if (visit)
            visit(context, sample_of_entry(entry), time_ns);
        shared_sample_release(entry->shared);
    }
    shared_sample_release(table->taken);
    g_free(table->buckets);
    g_free(table->entries);
    *table = (struct sample_table){0};
}
