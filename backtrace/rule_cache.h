/* Caches the unwind rule of each code address, for all threads. The module of a cached rule is already in modules.h's
 * list.
 * Any thread; memory from mmap only; signal-safe. A hit takes no lock and makes no system call. */
#pragma once

#include <stddef.h>

#include "backtrace/rule.h"
#include "os/compiler.h"

enum { RULE_CACHE_WAYS = 4 };

/* `check` is the address xor the rule, so an entry that is read while it is being replaced matches nothing. */
struct rule_cache_entry {
    _Atomic uint64_t check, rule;
};

/* When a table fills, a larger, empty one takes its place. The old one stays mapped, for threads that are reading it.
 */
struct rule_table {
    size_t mask;
    _Atomic size_t evictions;
    _Alignas(64) struct rule_cache_entry buckets[][RULE_CACHE_WAYS];
};
extern struct rule_table *_Atomic rule_cache OS_HIDDEN;

static inline struct rule_cache_entry *rule_cache_bucket(struct rule_table *table, uintptr_t address)
{
    /* Nearby addresses get nearby buckets, so a program touches few pages of the table. */
    return table->buckets[(address >> 6 ^ address >> 19) & table->mask];
}

/* Dense code can have more call sites in 64 bytes than a bucket has ways, so each address has a second bucket. */
static inline struct rule_cache_entry *rule_cache_overflow_bucket(struct rule_table *table, uintptr_t address)
{
    return table->buckets[address * UINT64_C(0x9e3779b97f4a7c15) >> 32 & table->mask];
}

/* Zero if it is not there. */
static OS_ALWAYS_INLINE union rule rule_cache_find_in(struct rule_cache_entry *bucket, uintptr_t address)
{
    for (int way = 0; way < RULE_CACHE_WAYS; way++) {
        uint64_t rule = LOAD_ACQUIRE(bucket[way].rule);
        if ((LOAD_RELAXED(bucket[way].check) ^ rule) == address)
            return (union rule){.bits = rule};
    }
    return (union rule){.bits = 0};
}

/* For code that may call nothing. Zero if the rule is not cached. */
static OS_ALWAYS_INLINE union rule rule_cache_peek(uintptr_t address)
{
    struct rule_table *table = LOAD_ACQUIRE(rule_cache);
    union rule rule = rule_cache_find_in(rule_cache_bucket(table, address), address);
    return LIKELY(rule.bits) ? rule : rule_cache_find_in(rule_cache_overflow_bucket(table, address), address);
}

union rule rule_cache_search(uintptr_t address);

static inline union rule rule_cache_get(uintptr_t address)
{
    struct rule_cache_entry *bucket = rule_cache_bucket(LOAD_ACQUIRE(rule_cache), address);
    for (int way = 0; way < RULE_CACHE_WAYS; way++) {
        uint64_t rule = LOAD_ACQUIRE(bucket[way].rule);
        if ((LOAD_RELAXED(bucket[way].check) ^ rule) == address)
            return (union rule){.bits = rule};
    }
    return rule_cache_search(address);
}

/* Call when a module has been unloaded. It increments rule_cache_version. */
extern _Atomic uint32_t rule_cache_version OS_HIDDEN;
void rule_cache_clear(void);
