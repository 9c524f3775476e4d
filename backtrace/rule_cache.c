#include "backtrace/rule_cache.h"

#include "backtrace/modules.h"
#include "backtrace/rule_lookup.h"

_Alignas(64) struct rule_cache_entry rule_cache[1 << RULE_CACHE_BUCKET_BITS][RULE_CACHE_WAYS];

/* Dense code can have more call sites in 64 bytes than a bucket has ways, so each address has a second bucket. */
static struct rule_cache_entry *overflow_bucket(uintptr_t address)
{
    return rule_cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BUCKET_BITS)];
}

static struct rule_cache_entry *vacancy_in(struct rule_cache_entry *bucket)
{
    for (int way = 0; way < RULE_CACHE_WAYS; way++)
        if (LOAD_RELAXED(bucket[way].rule) == 0)
            return &bucket[way];
    return NULL;
}

static void remember(uintptr_t address, union rule rule)
{
    static _Atomic unsigned evictions;
    struct rule_cache_entry *entry = vacancy_in(rule_cache_bucket(address));
    if (!entry)
        entry = vacancy_in(overflow_bucket(address));
    if (!entry) {
        unsigned victim = evictions++;
        entry = (victim & 1 ? overflow_bucket(address) : rule_cache_bucket(address)) + victim / 2 % RULE_CACHE_WAYS;
    }
    STORE_RELAXED(entry->check, address ^ rule.bits);
    STORE_RELEASE(entry->rule, rule.bits);
}

union rule rule_cache_search(uintptr_t address)
{
    if (address == UINTPTR_MAX) /* a null return address is how many fiber libraries end a stack */
        return (union rule){.kind = RULE_OUTERMOST, .is_hidden = true};
    struct rule_cache_entry *bucket = overflow_bucket(address);
    for (int way = 0; way < RULE_CACHE_WAYS; way++) {
        uint64_t rule = LOAD_ACQUIRE(bucket[way].rule);
        if ((LOAD_RELAXED(bucket[way].check) ^ rule) == address)
            return (union rule){.bits = rule};
    }
    const struct module *module = modules_notice(address);
    struct cpu_frame_shape signal_shape;
    bool is_signal_return = cpu_is_signal_return(address, &signal_shape);
    if (!module && !is_signal_return)
        return (union rule){.kind = RULE_NO_MODULE}; /* not cached: a library may be loaded there later */
    union rule rule = is_signal_return ? rule_make(RULE_SIGNAL, signal_shape) : rule_lookup(&module->object, address);
    rule.is_hidden = os_is_own_address(address);
    remember(address, rule);
    return rule;
}

_Atomic uint32_t rule_cache_version;

void rule_cache_clear(void)
{
    for (size_t bucket = 0; bucket < COUNT_OF(rule_cache); bucket++) {
        for (int way = 0; way < RULE_CACHE_WAYS; way++) {
            struct rule_cache_entry *entry = &rule_cache[bucket][way];
            if (LOAD_RELAXED(entry->rule) != 0) {
                STORE_RELAXED(entry->rule, 0);
                STORE_RELAXED(entry->check, 0);
            }
        }
    }
    rule_cache_version++;
}
