#include "tool/leaks/blocks.h"

void block_extend(struct block *block, uint64_t end)
{
    block->slack = 0;
    block->slack = (uint16_t)MIN((MAX(end, block_end(block)) - block_end(block)) / WORD_SIZE, UINT16_MAX);
}

GArray *blocks_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct block));
}

static int compare_blocks(const void *first, const void *second)
{
    const struct block *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static bool overlaps(const struct block *block, const struct block *later)
{
    return later->start < block->start + MAX(block->size, 1);
}

void blocks_sort(GArray *blocks)
{
    g_array_sort(blocks, compare_blocks);
    struct block *all = (struct block *)(void *)blocks->data;
    guint kept = 0;
    /* A scan's result is found by address, so two blocks that start together cannot be told apart. */
    for (uint64_t i = 0, last_start = 0; i < blocks->len; i++) {
        bool is_dropped = all[i].start == last_start || (i + 1 < blocks->len && overlaps(&all[i], &all[i + 1]));
        last_start = all[i].start;
        if (!is_dropped)
            all[kept++] = all[i];
    }
    g_array_set_size(blocks, kept);
}

static guint first_after(const struct block *all, guint low, guint high, uint64_t address)
{
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

guint blocks_first_after(const GArray *blocks, uint64_t address)
{
    return first_after((const struct block *)(void *)blocks->data, 0, blocks->len, address);
}

void blocks_each_gap(const GArray *blocks, uint64_t start, uint64_t end,
                     void (*visit)(void *context, uint64_t start, uint64_t end), void *context)
{
    guint next = blocks_first_after(blocks, start);
    for (guint i = next ? next - 1 : 0; i < blocks->len && start < end; i++) {
        const struct block *block = &g_array_index(blocks, struct block, i);
        uint64_t gap_end = block->start - (block->has_header ? WORD_SIZE : 0);
        if (gap_end > start)
            visit(context, start, MIN(gap_end, end));
        start = MAX(start, block_end(block));
    }
    if (start < end)
        visit(context, start, end);
}

static void erase_gap(void *memory, uint64_t start, uint64_t end)
{
    memory_copy_erase(memory, start, end);
}

void blocks_erase_gaps(const GArray *blocks, struct memory_copy *memory, uint64_t start, uint64_t end)
{
    blocks_each_gap(blocks, start, end, erase_gap, memory);
}

void block_index_init(struct block_index *index, const GArray *blocks)
{
    *index = (struct block_index){.blocks = blocks};
    const struct block *all = (const struct block *)(void *)blocks->data;
    for (guint i = 0; i < blocks->len; i++)
        if (i == 0 || all[i].start / COPY_PAGE_SIZE != all[i - 1].start / COPY_PAGE_SIZE)
            page_map_put(&index->first_in_page, all[i].start, i);
    index->lowest = all[0].start;
    index->span = block_end(&all[blocks->len - 1]) + 1 - index->lowest;
}

void block_index_clear(struct block_index *index)
{
    page_map_clear(&index->first_in_page);
}

static bool is_last_before(const struct block_index *index, guint at, uint64_t address)
{
    const struct block *all = (const struct block *)(void *)index->blocks->data;
    return at < index->blocks->len && all[at].start <= address &&
           (at + 1 == index->blocks->len || all[at + 1].start > address);
}

static guint search(const struct block_index *index, uint64_t address)
{
    const struct block *all = (const struct block *)(void *)index->blocks->data;
    uint32_t first = page_map_get(&index->first_in_page, address);
    guint low = first == NO_INDEX ? 0 : first, high = index->blocks->len;
    /* Widening the search from the page's first block touches fewer cache lines than halving the whole array. */
    for (guint step = 4; first != NO_INDEX && low + step < high; low += step, step *= 2) {
        if (all[low + step].start > address) {
            high = low + step;
            break;
        }
    }
    return first_after(all, low, high, address) - 1;
}

struct block *block_index_find(struct block_index *index, uint64_t address)
{
    if (address - index->lowest >= index->span)
        return NULL;
    /* Blocks that were allocated one after the other tend to be neighbours, and to point to each other. */
    if (!is_last_before(index, index->last, address))
        index->last = is_last_before(index, index->last + 1, address)   ? index->last + 1
                      : is_last_before(index, index->last - 1, address) ? index->last - 1
                                                                        : search(index, address);
    return &g_array_index(index->blocks, struct block, index->last);
}
