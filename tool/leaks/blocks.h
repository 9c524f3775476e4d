/* The blocks of a process at the moment of a scan. Memory in a block is scanned only if the block is reached. */
#pragma once

#include "tool/leaks/memory_copy.h"

enum block_origin {
    BLOCK_OF_HEAP,    /* a sample */
    BLOCK_OF_POOL,    /* a sample */
    BLOCK_OF_MAPPING, /* a root, but its holder is whatever points to it */
    BLOCK_UNRECORDED, /* found in the allocator's own structures */
};

#define NO_STEP UINT32_MAX

struct block {
    uint64_t start, size;
    const char *type; /* NULL if unknown */
    uint32_t step;    /* see scan_step; NO_STEP until it is reached */
    uint16_t slack;   /* the words after its size that the program may use too, as malloc_usable_size allows */
    uint8_t origin;
    bool is_pointed_to : 1; /* by a lost block */
    bool has_header : 1;    /* the word before it is the allocator's */
};

/* The end of the words that may hold its pointers. */
static inline uint64_t block_end(const struct block *block)
{
    return (block->start + MAX(block->size, 1) + WORD_SIZE - 1) / WORD_SIZE * WORD_SIZE +
           (uint64_t)block->slack * WORD_SIZE;
}

/* Sets the slack so that the block ends at or before `end`. */
void block_extend(struct block *block, uint64_t end);

GArray *blocks_new(void);
/* Sorts them by address, and of blocks that overlap keeps only the innermost. */
void blocks_sort(GArray *blocks);

/* The first block of a sorted array that starts after `address`, or the array's length. */
guint blocks_first_after(const GArray *blocks, uint64_t address);

/* Calls `visit` with each part of a range that is in no block of a sorted array. */
void blocks_each_gap(const GArray *blocks, uint64_t start, uint64_t end,
                     void (*visit)(void *context, uint64_t start, uint64_t end), void *context);

void blocks_erase_gaps(const GArray *blocks, struct memory_copy *memory, uint64_t start, uint64_t end);

/* Finds blocks by address, in a sorted array that is not empty and no longer changes its length. */
struct block_index {
    const GArray *blocks;
    struct page_map first_in_page;
    uint64_t lowest, span;
    guint last; /* that was found */
};
void block_index_init(struct block_index *index, const GArray *blocks);
void block_index_clear(struct block_index *index);
/* The last block that starts at or before `address`, or NULL if `address` is outside all of them by far. */
struct block *block_index_find(struct block_index *index, uint64_t address);

#define EACH_LIVE_BLOCK(item, blocks) EACH_ELEMENT (struct block, item, blocks)
