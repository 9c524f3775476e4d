#include "tool/replay/sample_table.h"

enum { FIRST_CAPACITY = 64 };

void sample_table_grow(struct sample_table *table)
{
    struct sample_entry **old = table->buckets;
    size_t old_capacity = table->capacity;
    table->capacity = MAX(2 * old_capacity, FIRST_CAPACITY);
    table->buckets = g_new0(struct sample_entry *, table->capacity);
    for (size_t i = 0; i < old_capacity; i++) {
        for (struct sample_entry *entry = old[i], *next; entry; entry = next) {
            struct sample_entry **bucket = sample_table_bucket(table, entry->id);
            next = entry->next;
            entry->next = *bucket;
            *bucket = entry;
        }
    }
    g_free((void *)old);
}

void sample_table_clear(struct sample_table *table,
                        void (*visit)(void *context, struct sample *sample, uint64_t time_ns), void *context,
                        uint64_t time_ns)
{
    for (size_t i = 0; i <= table->capacity; i++) {
        bool is_live = i < table->capacity;
        for (struct sample_entry *entry = is_live ? table->buckets[i] : table->spare, *next; entry; entry = next) {
            next = entry->next;
            if (is_live && visit)
                visit(context, &entry->sample, time_ns);
            g_free(entry);
        }
    }
    g_free((void *)table->buckets);
    *table = (struct sample_table){0};
}
