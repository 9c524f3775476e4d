/* spall_resolve_type. The command infers the types, for the whole fetched profile in one batch. */
#include <spall_alloc.h>

#include <stdio.h>
#include <string.h>

#include "alloc/profile.h"
#include "alloc/symbolizer.h"
#include "format/checksum.h"
#include "os/lock.h"
#include "runtime/output/message.h"

/* Inference looks at fewer frames than this. */
enum { BUCKET_BITS = 16, MAX_SENT_FRAMES = 16 };

/* The innermost frames of a backtrace, or those together with a size. */
struct entry {
    uint64_t hash;
    struct entry *next_in_bucket;
    size_t batch, number;     /* of a stack: where it was last sent */
    const char *type;         /* with a size: the answer */
    struct entry *next_asked; /* with a size: in the order of the request */
};

struct stack {
    uint64_t hash;
    size_t count;
    const struct module *modules[MAX_SENT_FRAMES];
};

static struct os_lock lock;
static struct os_arena arena;
static void *_Atomic table;
static struct batch {
    size_t number, stack_count;
    struct symbolizer symbolizer;
    struct entry *first, **last;
} batch;

static struct entry *intern(uint64_t hash)
{
    struct entry **buckets = os_map_once(&table, sizeof(void *) << BUCKET_BITS);
    if (!buckets)
        return NULL;
    struct entry **bucket = &buckets[hash >> (64 - BUCKET_BITS)];
    struct entry *entry = *bucket;
    while (entry && entry->hash != hash)
        entry = entry->next_in_bucket;
    if (entry || !(entry = os_arena_take(&arena, sizeof *entry)))
        return entry;
    *entry = (struct entry){.hash = hash, .next_in_bucket = *bucket};
    return *bucket = entry;
}

/* The module is part of the hash, since another may have been loaded at the same address. */
static struct entry *entry_of(const spall_alloc_t *alloc, struct stack *stack)
{
    *stack = (struct stack){0};
    for (; stack->count < alloc->backtrace.size && stack->count < MAX_SENT_FRAMES; stack->count++) {
        uintptr_t address = (uintptr_t)alloc->backtrace.data[stack->count];
        const struct module *module = stack->modules[stack->count] = modules_find_at(address - 1, alloc->timestamp);
        if (!module)
            break;
        const uint64_t words[] = {address, (uintptr_t)module};
        stack->hash = checksum(words, sizeof words, stack->hash);
    }
    return stack->count ? intern(checksum(&alloc->size, sizeof alloc->size, stack->hash)) : NULL;
}

static bool needs_inference(const spall_alloc_t *alloc)
{
    return alloc->type != profile_untagged_custom && (!alloc->type || strcmp(alloc->type, "unknown") == 0);
}

static void ask(const spall_alloc_t *alloc)
{
    struct stack stack;
    struct entry *entry = needs_inference(alloc) ? entry_of(alloc, &stack) : NULL;
    struct entry *sent = entry && !entry->type ? intern(stack.hash) : NULL;
    if (!sent)
        return;
    bool is_new = sent->batch != batch.number;
    if (is_new) {
        sent->batch = batch.number;
        sent->number = batch.stack_count++;
    }
    char numbers[64];
    snprintf(numbers, sizeof numbers, "%zx %zx %zx", alloc->size, sent->number, is_new ? stack.count : 0);
    symbolizer_send_field(&batch.symbolizer, numbers);
    for (size_t i = is_new ? stack.count : 0; i-- > 0;)
        symbolizer_send_address(&batch.symbolizer, stack.modules[i], (uintptr_t)alloc->backtrace.data[i]);
    entry->type = "unknown";
    *batch.last = entry;
    batch.last = &entry->next_asked;
}

static void ask_all(const spall_alloc_t *allocs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ask(&allocs[i]);
}

static void infer_with_fetched(const spall_alloc_t *alloc)
{
    static bool has_complained;
    batch = (struct batch){.number = batch.number + 1, .symbolizer = symbolizer_start(), .last = &batch.first};
    ask(alloc);
    profile_with_fetched(ask_all);
    if (!symbolizer_run(&batch.symbolizer, "types", &arena) && !has_complained) {
        message_say("cannot run the spall-alloc command, so untagged allocations have no type");
        has_complained = true;
    }
    for (struct entry *entry = batch.first; entry; entry = entry->next_asked) {
        const char *type = symbolizer_next_field(&batch.symbolizer);
        entry->type = type[0] ? type : "unknown";
    }
}

const char *spall_resolve_type(const spall_alloc_t *alloc)
{
    if (!alloc)
        return "unknown";
    os_lock_critical(&lock, LOCK_TYPE_NAMES);
    struct stack stack;
    const struct entry *entry = needs_inference(alloc) ? entry_of(alloc, &stack) : NULL;
    if (entry && !entry->type)
        infer_with_fetched(alloc);
    const char *type = entry ? entry->type : alloc->type;
    os_unlock_critical(&lock);
    return type ? type : "unknown";
}
