#include "backtrace/stack_table.h"

#include <string.h>

#include "os/memory.h"

enum {
    MEMORY_SIZE = 2 << 20,
    REFUSALS_BEFORE_MAPPING = 1000,
    /* A return address and a frame pointer for each frame, and the word that never matches. */
    LARGEST_STACK = sizeof(struct known_stack) + (2 * BACKTRACE_CAPACITY + 1) * sizeof(struct stack_word),
};

/* The version is stored last, so that a signal handler that jumps out of this leaves a table that is not used. */
static void empty(struct stack_table_memory *memory, uint32_t rules_version)
{
    memory->rules_version = rules_version - 1;
    SIGNAL_FENCE();
    if (memory->used)
        memset(memory->buckets, 0, sizeof memory->buckets);
    memory->used = sizeof *memory;
    SIGNAL_FENCE();
    memory->rules_version = rules_version;
}

__attribute__((no_sanitize("address", "thread"))) static struct stack_word word_at(uintptr_t address)
{
    return (struct stack_word){(const uintptr_t *)address, *(const uintptr_t *)address};
}

/* Return addresses come first, because stacks that share inner frames may differ in which frame pointers they need. */
static uint32_t list_words(const struct stack_table_memory *memory, const struct backtrace_cache *cache,
                           struct stack_word *words)
{
    const struct cached_frame *end = cache->steps + BACKTRACE_CAPACITY, *first = end - cache->kept;
    uint32_t count = 0;
    for (const struct cached_frame *step = first + 1; step < end; step++)
        words[count++] = word_at(step->pc_at);
    if (first->needs_fp)
        words[count++] = word_at((uintptr_t)&memory->first_fp);
    for (const struct cached_frame *step = first + 1; first->any_needs_fp && step < end; step++)
        if (step->needs_fp && step->fp_at)
            words[count++] = word_at(step->sp + (uintptr_t)step->fp_at);
    return count;
}

/* Follows the search to where it fails, which gives `fresh` its key, and leaves out the words that the search compares
 * on the way. Returns the stack that the search finds instead, if any. */
static struct known_stack *place(struct stack_table_memory *memory, struct known_stack *fresh,
                                 const struct readable_range *readable)
{
    uint32_t compared = 0;
    for (struct known_stack *stack; (stack = stack_table_get(memory, fresh->key[0], fresh->key[1]));) {
        if (stack->outer - readable->start > readable->size)
            break; /* it is from a stack that is gone, and the new one hides it */
        const struct stack_word *different = stack_first_difference(stack);
        if (different == stack->words + stack->count)
            return stack;
        for (const struct stack_word *word = stack->words; word <= different; word++)
            compared += compared < fresh->count && word->at == fresh->words[compared].at;
        fresh->key[0] = (uintptr_t)different;
        fresh->key[1] = word_at((uintptr_t)different->at).value;
    }
    fresh->count -= compared;
    memmove(fresh->words, fresh->words + compared, fresh->count * sizeof *fresh->words);
    return NULL;
}

struct known_stack *stack_table_add(struct stack_table *table, const struct cpu_frame *from,
                                    const struct backtrace_cache *cache, const struct readable_range *readable)
{
    uint32_t first = BACKTRACE_CAPACITY - cache->kept;
    if (!cache->kept || cache->frames[first] != from->pc || cache->steps[first].sp != from->sp)
        return NULL;
    uintptr_t outer = cache->steps[BACKTRACE_CAPACITY - 1].sp;
    if (from->sp < readable->start || outer - readable->start > readable->size)
        return NULL;
    if (!table->memory && (++table->refusals % REFUSALS_BEFORE_MAPPING || !(table->memory = os_map(MEMORY_SIZE))))
        return NULL;
    struct stack_table_memory *memory = table->memory;
    if (!memory->used || memory->used > MEMORY_SIZE - LARGEST_STACK || memory->rules_version != cache->rules_version)
        empty(memory, cache->rules_version);
    memory->first_fp = from->fp;

    uint32_t offset = memory->used;
    struct known_stack *fresh = (void *)((char *)memory + offset);
    *fresh = (struct known_stack){.key = {from->pc, from->sp}, .outer = outer};
    fresh->count = list_words(memory, cache, fresh->words);
    struct known_stack *known = place(memory, fresh, readable);
    if (known)
        return known;
    fresh->words[fresh->count] = (struct stack_word){&fresh->outer, ~outer};
    memory->used += (uint32_t)(sizeof *fresh + (fresh->count + 1) * sizeof *fresh->words);
    uint32_t *bucket = stack_table_bucket(memory, fresh->key[0], fresh->key[1]);
    fresh->next = *bucket;
    SIGNAL_FENCE();
    *bucket = offset;
    return fresh;
}
