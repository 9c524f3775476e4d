/* A hash table keyed by code address, for all threads. Entries never move, and their memory is never freed.
 * Any thread; memory from mmap only. A look-up takes no lock and is signal-safe; a change needs the guard. */
#pragma once

#include "os/compiler.h"
#include "os/lock.h"
#include "os/memory.h"

enum { CODE_TABLE_BITS = 15, CODE_TABLE_SIZE = 1 << CODE_TABLE_BITS };

/* The first member of every entry. */
struct code_entry {
    uintptr_t address;
    struct code_entry *_Atomic next;
};

/* Zero is an empty table. */
struct code_table {
    struct os_lock lock;
    struct os_arena arena;
    void *_Atomic buckets; /* CODE_TABLE_SIZE of them, mapped with the first entry */
};

static inline struct code_entry *_Atomic *code_table_bucket(struct code_entry *_Atomic *buckets, uintptr_t address)
{
    /* Nearby addresses get nearby buckets, so a small program touches few pages of the table. */
    return &buckets[(address >> 6 ^ address >> (6 + CODE_TABLE_BITS)) % CODE_TABLE_SIZE];
}

static inline void *code_table_find(struct code_table *table, uintptr_t address)
{
    void *buckets = LOAD_ACQUIRE(table->buckets);
    struct code_entry *entry = buckets ? LOAD_ACQUIRE(*code_table_bucket(buckets, address)) : NULL;
    while (entry && entry->address != address)
        entry = LOAD_ACQUIRE(entry->next);
    return entry;
}

/* Adds a copy of `model`, unless its address is there. Returns the entry, or NULL if there is no memory. */
void *code_table_add(struct code_table *table, const struct code_entry *model, size_t size);

/* Removes the entries for which `is_gone` holds. */
void code_table_sweep(struct code_table *table, bool (*is_gone)(struct code_entry *entry));

/* Removes every entry. It takes no lock, so it is for a moment when nothing is being recorded. */
void code_table_clear(struct code_table *table);
