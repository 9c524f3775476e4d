#include "runtime/trace/code_table.h"

#include <string.h>

/* The lock is taken with signals unblocked, since a critical section would be most of the cost. Callers hold the guard,
 * so a signal handler on this thread cannot get here. */
void *code_table_add(struct code_table *table, const struct code_entry *model, size_t size)
{
    if (!os_lock(&table->lock, LOCK_CODE_TABLE))
        table->arena = (struct os_arena){0};
    struct code_entry *entry = code_table_find(table, model->address);
    struct code_entry *_Atomic *buckets = os_map_once(&table->buckets, CODE_TABLE_SIZE * sizeof *buckets);
    if (!entry && buckets && (entry = os_arena_take(&table->arena, size))) {
        struct code_entry *_Atomic *bucket = code_table_bucket(buckets, model->address);
        memcpy(entry, model, size);
        STORE_RELAXED(entry->next, LOAD_RELAXED(*bucket));
        STORE_RELEASE(*bucket, entry);
    }
    os_unlock(&table->lock);
    return entry;
}

void code_table_sweep(struct code_table *table, bool (*is_gone)(struct code_entry *entry))
{
    os_lock(&table->lock, LOCK_CODE_TABLE);
    struct code_entry *_Atomic *buckets = table->buckets;
    for (size_t i = 0; buckets && i < CODE_TABLE_SIZE; i++) {
        for (struct code_entry *_Atomic *link = &buckets[i]; *link;) {
            if (is_gone(*link))
                *link = (*link)->next;
            else
                link = &(*link)->next;
        }
    }
    os_unlock(&table->lock);
}

void code_table_clear(struct code_table *table)
{
    struct code_entry *_Atomic *buckets = table->buckets;
    for (size_t i = 0; buckets && i < CODE_TABLE_SIZE; i++)
        if (LOAD_RELAXED(buckets[i]))
            STORE_RELAXED(buckets[i], NULL);
}
