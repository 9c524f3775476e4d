/* Caches the unwind rule of each code address, for all threads. The module of a cached rule is already in modules.h's
 * list.
 * Any thread; no allocation; signal-safe. A hit takes no lock and makes no system call. */
#pragma once

#include "backtrace/rule.h"
#include "os/compiler.h"

enum { RULE_CACHE_BUCKET_BITS = 13, RULE_CACHE_WAYS = 4 };

/* `check` is the address xor the rule, so an entry that is read while it is being replaced matches nothing. */
struct rule_cache_entry {
    _Atomic uint64_t check, rule;
};
extern struct rule_cache_entry rule_cache[1 << RULE_CACHE_BUCKET_BITS][RULE_CACHE_WAYS] OS_HIDDEN;

static inline struct rule_cache_entry *rule_cache_bucket(uintptr_t address)
{
    /* Nearby addresses get nearby buckets, so a small program touches few pages of the table. */
    return rule_cache[(address >> 6 ^ address >> 19) & ((1 << RULE_CACHE_BUCKET_BITS) - 1)];
}

union rule rule_cache_search(uintptr_t address);

static inline union rule rule_cache_get(uintptr_t address)
{
    struct rule_cache_entry *bucket = rule_cache_bucket(address);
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
