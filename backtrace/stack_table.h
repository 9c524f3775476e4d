/* Recognises a stack that a thread has had before, without unwinding it. A walk is a function of its first frame and of
 * the stack words that it reads, so a stack is the same if those words are. They are independent loads.
 *
 * Stacks that start in the same frame, as those through a wrapper do, form a radix tree. The first word that differs
 * selects the next stack to try, which holds only the words that have not been compared yet.
 * Only the owning thread; memory from mmap only; signal-safe. */
#pragma once

#include "backtrace/cache.h"

enum { STACK_TABLE_BUCKET_BITS = 13, STACK_USER_WORDS = 5 };

struct stack_word {
    const uintptr_t *at;
    uintptr_t value;
};

struct known_stack {
    /* The first frame's pc and sp; or a word of another stack that differed, and the value that was found. */
    uintptr_t key[2];
    uint32_t next;                   /* in the bucket: an offset in the table's memory, or 0 */
    uint32_t count;                  /* of words; one more follows, which never matches */
    uintptr_t outer;                 /* the outermost frame's sp, which lies above all the words */
    uint64_t user[STACK_USER_WORDS]; /* zero at first */
    struct stack_word words[];
};

struct stack_table_memory {
    uint32_t used, rules_version;
    uintptr_t first_fp; /* here so that it can be compared like a word of the stack */
    uint32_t buckets[1 << STACK_TABLE_BUCKET_BITS];
};

/* Zero is an empty table. */
struct stack_table {
    struct stack_table_memory *memory;
    uint32_t refusals;
};

static OS_ALWAYS_INLINE uint32_t *stack_table_bucket(struct stack_table_memory *memory, uintptr_t first,
                                                     uintptr_t second)
{
    return &memory->buckets[(first + (second << 17)) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - STACK_TABLE_BUCKET_BITS)];
}

static OS_ALWAYS_INLINE struct known_stack *stack_table_get(struct stack_table_memory *memory, uintptr_t first,
                                                            uintptr_t second)
{
    for (uint32_t offset = *stack_table_bucket(memory, first, second); LIKELY(offset);) {
        struct known_stack *stack = (void *)((char *)memory + offset);
        if (LIKELY(stack->key[0] == first && stack->key[1] == second))
            return stack;
        offset = stack->next;
    }
    return NULL;
}

__attribute__((no_sanitize("address", "thread"))) static inline const struct stack_word *
stack_first_difference(const struct known_stack *stack)
{
    const struct stack_word *word = stack->words;
#pragma GCC unroll 4
    while (*word->at == word->value)
        word++;
    return word;
}

/* The stack that a walk from `from` would find, or NULL if it is not in the table. */
__attribute__((no_sanitize("address", "thread"))) static inline struct known_stack *
stack_table_find(const struct stack_table *table, const struct cpu_frame *from, const struct readable_range *readable)
{
    struct stack_table_memory *memory = table->memory;
    if (UNLIKELY(!memory || memory->rules_version != LOAD_ACQUIRE(rule_cache_version) || from->sp < readable->start))
        return NULL;
    memory->first_fp = from->fp;
    struct known_stack *stack = stack_table_get(memory, from->pc, from->sp);
    while (LIKELY(stack && stack->outer - readable->start <= readable->size)) {
        const struct stack_word *word = stack_first_difference(stack);
        if (word == stack->words + stack->count)
            return stack;
        stack = stack_table_get(memory, (uintptr_t)word, *word->at);
    }
    return NULL;
}

/* Finds or adds the stack that `cache` has just collected from `from`. Earlier results become invalid, since a full
 * table is emptied. NULL for a stack that `cache` did not keep, and until the thread has asked often enough to be worth
 * the memory. */
struct known_stack *stack_table_add(struct stack_table *table, const struct cpu_frame *from,
                                    const struct backtrace_cache *cache, const struct readable_range *readable);
