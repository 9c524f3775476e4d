#include "backtrace/rule_cache.h"

#include "backtrace/added_code.h"
#include "backtrace/modules.h"
#include "backtrace/rule_lookup.h"
#include "os/memory.h"

enum { FIRST_BUCKETS = 256, GROWTH = 8, MAX_BUCKETS = 1 << 17, BUCKETS_PER_EVICTION = 8 };

static union {
    struct rule_table table;
    char room[sizeof(struct rule_table) + FIRST_BUCKETS * sizeof(struct rule_cache_entry[RULE_CACHE_WAYS])];
} first = {.table.mask = FIRST_BUCKETS - 1};

struct rule_table *_Atomic rule_cache = &first.table;

static struct rule_cache_entry *vacancy_in(struct rule_cache_entry *bucket)
{
    for (int way = 0; way < RULE_CACHE_WAYS; way++)
        if (LOAD_RELAXED(bucket[way].rule) == 0)
            return &bucket[way];
    return NULL;
}

static void grow(size_t old_buckets)
{
    size_t buckets = old_buckets * GROWTH;
    struct rule_table *table = buckets <= MAX_BUCKETS ? os_map(sizeof *table + buckets * sizeof *table->buckets) : NULL;
    if (table) {
        table->mask = buckets - 1;
        rule_cache = table;
    }
}

static void remember(struct rule_table *table, uintptr_t address, union rule rule)
{
    struct rule_cache_entry *buckets[] = {rule_cache_bucket(table, address),
                                          rule_cache_overflow_bucket(table, address)};
    struct rule_cache_entry *entry = vacancy_in(buckets[0]);
    if (!entry)
        entry = vacancy_in(buckets[1]);
    if (!entry) {
        size_t victim = table->evictions++;
        entry = buckets[victim & 1] + victim / 2 % RULE_CACHE_WAYS;
        /* Exactly one thread sees this count. */
        if (victim == table->mask / BUCKETS_PER_EVICTION)
            grow(table->mask + 1);
    }
    STORE_RELAXED(entry->check, address ^ rule.bits);
    STORE_RELEASE(entry->rule, rule.bits);
}

union rule rule_cache_search(uintptr_t address)
{
    if (address == UINTPTR_MAX) /* a null return address is how many fiber libraries end a stack */
        return (union rule){.kind = RULE_OUTERMOST, .is_hidden = true};
    struct rule_table *table = LOAD_ACQUIRE(rule_cache);
    union rule rule = rule_cache_find_in(rule_cache_overflow_bucket(table, address), address);
    if (rule.bits)
        return rule;
    struct os_object added;
    if (OS_HAS_COMMAND && added_code_find(address, &added)) {
        rule = rule_lookup(&added, address);
        rule.is_hidden = true;
        remember(table, address, rule);
        return rule;
    }
    const struct module *module = modules_notice(address);
    struct cpu_frame_shape signal_shape;
    bool is_signal_return = cpu_is_signal_return(address, &signal_shape);
    if (!module && !is_signal_return)
        return (union rule){.kind = RULE_NO_MODULE}; /* not cached: a library may be loaded there later */
    rule = is_signal_return ? rule_make(RULE_SIGNAL, signal_shape) : rule_lookup(&module->object, address);
    rule.is_hidden = os_is_own_address(address);
    remember(table, address, rule);
    return rule;
}

_Atomic uint32_t rule_cache_version;

void rule_cache_clear(void)
{
    struct rule_table *table = rule_cache;
    for (size_t bucket = 0; bucket <= table->mask; bucket++) {
        for (int way = 0; way < RULE_CACHE_WAYS; way++) {
            struct rule_cache_entry *entry = &table->buckets[bucket][way];
            if (LOAD_RELAXED(entry->rule) != 0) {
                STORE_RELAXED(entry->rule, 0);
                STORE_RELAXED(entry->check, 0);
            }
        }
    }
    rule_cache_version++;
}
