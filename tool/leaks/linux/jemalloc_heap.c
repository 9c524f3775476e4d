#include "tool/leaks/linux/jemalloc_heap.h"

#include "tool/leaks/blocks.h"

/* base_block_t: its size, and then an extent for the part that is still unused. */
enum { BASE_ALIGNMENT = 2 << 20, BASE_UNUSED_START = 24, BASE_UNUSED_SIZE = 32 };
/* cache_bin_t of version 5.3: the top of its stack, and the low 16 bits of where that is when full and when empty. */
enum { BIN_SIZE = 24, BIN_LIMITS = 16, MIN_BIN_COUNT = 24, CACHE_REACH = 64 << 10 };

void jemalloc_erase_tables(const struct process_copy *copy)
{
    EACH_COPIED_PAGE (page, copy->memory) {
        uint64_t base = page->address;
        uint64_t size = base % BASE_ALIGNMENT ? 0 : memory_copy_word(copy->memory, base);
        if (size == 0 || size % BASE_ALIGNMENT)
            continue;
        uint64_t unused = memory_copy_word(copy->memory, base + BASE_UNUSED_START);
        if (unused > base && unused + memory_copy_word(copy->memory, base + BASE_UNUSED_SIZE) == base + size)
            memory_copy_erase(copy->memory, base, base + size);
    }
}

struct stack {
    uint64_t start, end;
};

static struct stack stack_of_bin(const struct memory_copy *memory, uint64_t bin)
{
    uint64_t top = memory_copy_word(memory, bin), limits = memory_copy_word(memory, bin + BIN_LIMITS);
    return (struct stack){top - (uint16_t)(top - (limits >> 16)), top + (uint16_t)((limits >> 32) - top)};
}

/* The bins are recognised by their stacks, each of which starts where the last one ends. */
void jemalloc_erase_cache(const struct process_copy *copy, uint64_t thread_pointer, const GArray *blocks)
{
    struct word_span span = memory_copy_span(copy->memory, thread_pointer - CACHE_REACH, thread_pointer + CACHE_REACH);
    EACH_WORD (word, span) {
        if (*word <= UINT32_MAX || *word % WORD_SIZE)
            continue;
        uint64_t bin = memory_copy_address_of(copy->memory, word);
        struct stack all = {stack_of_bin(copy->memory, bin).start, stack_of_bin(copy->memory, bin).start};
        unsigned count = 0;
        for (struct stack next; (next = stack_of_bin(copy->memory, bin)).start == all.end && next.end > next.start;
             bin += BIN_SIZE, count++)
            all.end = next.end;
        if (count >= MIN_BIN_COUNT)
            blocks_erase_gaps(blocks, copy->memory, all.start, all.end);
    }
}
