#include "tool/leaks/freed_memory.h"

#include "tool/leaks/blocks.h"
#include "tool/process/memory.h"

enum { REGION_SIZE = 1 << 20, REGION_WORDS = REGION_SIZE / WORD_SIZE };
/* Allocators have at least four size classes for each doubling. */
enum { CLASSES_PER_DOUBLING = 4, MIN_CLASS_STEP = 16 };
#define MAX_BLOCK_BYTES (UINT64_C(1) << 40)

static void set_range(struct freed_memory *freed, uint64_t start, uint64_t end, bool is_freed)
{
    uint64_t last = (end + WORD_SIZE - 1) / WORD_SIZE;
    for (uint64_t word = start / WORD_SIZE; word < last;) {
        uint64_t region = word / REGION_WORDS, limit = MIN(last, (region + 1) * REGION_WORDS);
        uint64_t *bitmap = pair_map_get(&freed->bitmaps, region, 0);
        if (!bitmap && is_freed)
            pair_map_put(&freed->bitmaps, region, 0, bitmap = g_new0(uint64_t, REGION_WORDS / 64));
        for (uint64_t count; bitmap && word < limit; word += count) {
            count = MIN(limit - word, 64 - word % 64);
            uint64_t mask = UINT64_MAX >> (64 - count) << word % 64;
            uint64_t *bits = &bitmap[word % REGION_WORDS / 64];
            *bits = is_freed ? *bits | mask : *bits & ~mask;
        }
        word = limit;
    }
}

static bool is_freed(const struct freed_memory *freed, uint64_t address)
{
    const uint64_t *bitmap = pair_map_get(&freed->bitmaps, address / REGION_SIZE, 0);
    uint64_t word = address % REGION_SIZE / WORD_SIZE;
    return bitmap && bitmap[word / 64] >> word % 64 & 1;
}

void freed_memory_add(struct freed_memory *freed, uint64_t address, uint64_t size)
{
    if (size <= MAX_BLOCK_BYTES)
        set_range(freed, address, address + size, true);
}

void freed_memory_clear(struct freed_memory *freed)
{
    pair_map_clear(&freed->bitmaps, g_free);
}

static uint64_t largest_usable_size(uint64_t size)
{
    uint64_t step = MAX((UINT64_C(1) << (g_bit_storage(MAX(size, 2) - 1) - 1)) / CLASSES_PER_DOUBLING, MIN_CLASS_STEP);
    return (MAX(size, 1) + step - 1) / step * step;
}

static void keep_blocks(struct freed_memory *freed, GArray *blocks)
{
    for (guint i = 0; i < blocks->len; i++) {
        struct block *block = &g_array_index(blocks, struct block, i);
        uint64_t end = block->start + (block->origin == BLOCK_OF_HEAP ? largest_usable_size(block->size) : block->size);
        end = i + 1 < blocks->len ? MIN(end, block[1].start) : end;
        if (block->origin == BLOCK_OF_HEAP)
            block_extend(block, end);
        set_range(freed, block->start, end, false);
    }
}

static void keep_from(struct freed_memory *freed, uint64_t start)
{
    uint64_t end = start;
    while (is_freed(freed, end))
        end += WORD_SIZE;
    if (end > start)
        set_range(freed, start, end, false);
}

/* A thread in the middle of realloc has moved its pointers to a block that is not recorded yet. */
static void keep_unfinished_blocks(struct freed_memory *freed, const struct process_copy *copy)
{
    EACH_THREAD (thread, copy)
        EACH_ELEMENT (const uint64_t, value, thread->working_values)
            keep_from(freed, *value);
}

/* An allocator may have unmapped a large block, and a stack or a library may have taken its place. */
static void keep_other_mappings(struct freed_memory *freed, const struct process_copy *copy)
{
    const struct process_mapping *last = NULL;
    EACH_MAPPING (mapping, copy) {
        bool follows_guard =
            last && last->end == mapping->start && !last->is_readable && last->end - last->start < REGION_SIZE;
        if (mapping->is_writable && (mapping->inode || follows_guard))
            set_range(freed, mapping->start, mapping->end, false);
        last = mapping;
    }
}

void freed_memory_erase(struct freed_memory *freed, const struct process_copy *copy, GArray *blocks)
{
    keep_blocks(freed, blocks);
    keep_unfinished_blocks(freed, copy);
    keep_other_mappings(freed, copy);
    EACH_COPIED_PAGE (page, copy->memory) {
        const uint64_t *bitmap = pair_map_get(&freed->bitmaps, page->address / REGION_SIZE, 0);
        uint64_t *word = copy->memory->words + page->first_word;
        for (size_t group = 0; bitmap && group < G_N_ELEMENTS(page->is_kept); group++) {
            uint64_t freed_bits = bitmap[page->address % REGION_SIZE / WORD_SIZE / 64 + group];
            for (uint64_t kept = page->is_kept[group]; kept; kept &= kept - 1, word++)
                *word = kept & -kept & freed_bits ? 0 : *word;
        }
    }
}
