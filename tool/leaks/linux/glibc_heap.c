#include "tool/leaks/linux/glibc_heap.h"

#include "tool/capture/formatting.h"
#include "tool/leaks/blocks.h"
#include "tool/process/memory.h"
#include "tool/symbols/ranges.h"

/* A chunk is the size of the one before if that is free, its own size with flags, and then the program's block. */
enum { CHUNK_SIZE = 8, CHUNK_HEADER = 16, CHUNK_FORWARD = 16, CHUNK_BACK = 24, MIN_CHUNK = 32, CHUNK_ALIGNMENT = 16 };
enum { PREVIOUS_IN_USE = 1, HAS_OWN_MAPPING = 2, CHUNK_FLAGS = 7 };
/* struct malloc_state. */
enum { ARENA_FAST_BINS = 16, FAST_BIN_COUNT = 10, ARENA_TOP = 96, ARENA_SYSTEM_MEMORY = 0x888, ARENA_SIZE = 0x898 };
/* struct heap_info, which starts each heap of the threads' arenas. */
enum { HEAP_ALIGNMENT = 64 << 20, HEAP_SIZE = 16, HEAP_ACCESSIBLE_SIZE = 24, HEAP_HEADER = 48 };
/* struct tcache_perthread_struct. */
enum { CACHE_CHUNK = 0x290, CACHE_LISTS = 128, CACHE_LIST_COUNT = 64 };

struct walker {
    struct memory_copy *memory;
    GArray *chunks; /* of struct block: those in use, in order of address. One that is cached has a size of 0 */
    GArray *heaps;  /* the ranges that were walked */
    GArray *arenas; /* of uint64_t */
    bool has_failed;
};

static uint64_t word_at(const struct walker *walker, uint64_t address)
{
    return memory_copy_word(walker->memory, address);
}

static uint64_t align_chunk(uint64_t address)
{
    return (address + CHUNK_ALIGNMENT - 1) / CHUNK_ALIGNMENT * CHUNK_ALIGNMENT;
}

/* A thread may have been stopped halfway through taking a chunk, so one that is not linked into a bin counts as used.
 */
static bool is_in_bin(const struct walker *walker, uint64_t chunk, uint64_t size)
{
    return word_at(walker, chunk + size) == size &&
           word_at(walker, word_at(walker, chunk + CHUNK_FORWARD) + CHUNK_BACK) == chunk &&
           word_at(walker, word_at(walker, chunk + CHUNK_BACK) + CHUNK_FORWARD) == chunk;
}

/* Returns the last chunk, or 0 if the sizes do not lead to the end. A heap ends with the top chunk, or once it is full
 * with a header of size 0. */
static uint64_t walk_chunks(struct walker *walker, uint64_t chunk, uint64_t end)
{
    for (uint64_t header = word_at(walker, chunk + CHUNK_SIZE);;) {
        uint64_t size = header & ~(uint64_t)CHUNK_FLAGS;
        if (chunk + MAX(size, CHUNK_HEADER) == end)
            return chunk;
        if (size == 0 || size % CHUNK_ALIGNMENT || size > end - chunk)
            return 0;
        header = word_at(walker, chunk + size + CHUNK_SIZE);
        if ((header & PREVIOUS_IN_USE) || !is_in_bin(walker, chunk, size)) {
            struct block block = {chunk + CHUNK_HEADER, size - CHUNK_SIZE, .step = NO_STEP, .origin = BLOCK_UNRECORDED,
                                  .has_header = true};
            g_array_append_val(walker->chunks, block);
        }
        chunk += size;
    }
}

static void finish_heap(struct walker *walker, bool is_valid, guint chunks_before, uint64_t start, uint64_t end)
{
    walker->has_failed |= !is_valid;
    if (is_valid)
        ranges_add(walker->heaps, start, end, 0);
    else
        g_array_set_size(walker->chunks, chunks_before);
}

/* libc has no symbol for it that is always there, but it is the only thing that has both of these values. */
static uint64_t find_main_arena(const struct process_copy *copy, uint64_t top, uint64_t heap_size)
{
    EACH_MAPPING (mapping, copy) {
        if (!mapping->is_writable || !g_str_has_prefix(short_path(mapping->path), "libc."))
            continue;
        struct word_span span = memory_copy_span(copy->memory, mapping->start, mapping->end);
        EACH_WORD (word, span) {
            uint64_t arena = *word == top ? memory_copy_address_of(copy->memory, word) - ARENA_TOP : 0;
            if (arena && memory_copy_word(copy->memory, arena + ARENA_SYSTEM_MEMORY) == heap_size)
                return arena;
        }
    }
    return 0;
}

static void walk_main_heap(struct walker *walker, const struct process_copy *copy, uint64_t end)
{
    guint chunks_before = walker->chunks->len;
    uint64_t top = walk_chunks(walker, align_chunk(copy->break_start), end);
    uint64_t arena = top ? find_main_arena(copy, top, end - copy->break_start) : 0;
    finish_heap(walker, arena != 0, chunks_before, copy->break_start, end);
    if (arena)
        g_array_append_val(walker->arenas, arena);
}

static void walk_if_thread_heap(struct walker *walker, uint64_t heap)
{
    uint64_t arena = word_at(walker, heap), size = word_at(walker, heap + HEAP_SIZE);
    uint64_t accessible = word_at(walker, heap + HEAP_ACCESSIBLE_SIZE);
    if (arena % HEAP_ALIGNMENT != HEAP_HEADER || size == 0 || size > accessible || accessible > HEAP_ALIGNMENT ||
        (size | accessible) % COPY_PAGE_SIZE || word_at(walker, arena - HEAP_HEADER) != arena)
        return;
    bool has_arena = arena == heap + HEAP_HEADER;
    guint chunks_before = walker->chunks->len;
    uint64_t last = walk_chunks(walker, align_chunk(heap + HEAP_HEADER + (has_arena ? ARENA_SIZE : 0)), heap + size);
    bool is_valid = last == word_at(walker, arena + ARENA_TOP) || last + CHUNK_HEADER == heap + size;
    finish_heap(walker, last && is_valid, chunks_before, heap, heap + accessible);
    if (has_arena && last && is_valid)
        g_array_append_val(walker->arenas, arena);
}

static void walk_heaps(struct walker *walker, const struct process_copy *copy)
{
    uint64_t break_end = 0;
    EACH_MAPPING (mapping, copy)
        if (strcmp(mapping->path, "[heap]") == 0)
            break_end = mapping->end;
    /* In order of address, so that the chunks need no sorting. */
    EACH_COPIED_PAGE (page, copy->memory) {
        if (break_end && page->address + COPY_PAGE_SIZE > copy->break_start) {
            walk_main_heap(walker, copy, break_end);
            break_end = 0;
        }
        if (page->address % HEAP_ALIGNMENT == 0)
            walk_if_thread_heap(walker, page->address);
    }
}

/* Adds the blocks of a list of cached chunks to `found`. Each link is mangled with its own address, and points
 * `offset` bytes before the next block. False unless they all have the size of list `number`. */
static bool follow_list(const struct walker *walker, uint64_t link, uint64_t offset, unsigned number, GPtrArray *found)
{
    for (guint count = 0; link; count++) {
        uint64_t start = link + offset;
        guint next = blocks_first_after(walker->chunks, start);
        struct block *chunk = next ? &g_array_index(walker->chunks, struct block, next - 1) : NULL;
        if (!chunk || chunk->start != start || count == walker->chunks->len ||
            chunk->size != MIN_CHUNK + (uint64_t)number * CHUNK_ALIGNMENT - CHUNK_SIZE)
            return false;
        g_ptr_array_add(found, chunk);
        link = word_at(walker, start) ^ start >> 12;
    }
    return true;
}

static void free_lists(const struct walker *walker, uint64_t heads, unsigned count, uint64_t offset)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (unsigned number = 0; number < count; number++)
        if (!follow_list(walker, word_at(walker, heads + (uint64_t)number * WORD_SIZE), offset, number, found))
            return;
    EACH_POINTER (struct block, chunk, found)
        chunk->size = 0;
}

/* Chunks in a fast bin or a thread's cache have headers that say "in use". */
static void find_cached_chunks(const struct walker *walker)
{
    EACH_ELEMENT (const uint64_t, arena, walker->arenas)
        free_lists(walker, *arena + ARENA_FAST_BINS, FAST_BIN_COUNT, CHUNK_HEADER);
    EACH_LIVE_BLOCK (chunk, walker->chunks)
        if (chunk->size == CACHE_CHUNK - CHUNK_SIZE)
            free_lists(walker, chunk->start + CACHE_LISTS, CACHE_LIST_COUNT, 0);
}

/* Puts each recorded block in the place of its chunk. Only those outside the heaps stay in `recorded`. */
static void match_chunks(struct walker *walker, GArray *recorded)
{
    struct block *chunk = (struct block *)(void *)walker->chunks->data;
    guint kept = 0, next = 0;
    EACH_LIVE_BLOCK (block, recorded) {
        while (next < walker->chunks->len && chunk[next].start < block->start)
            next++;
        if (next < walker->chunks->len && chunk[next].start == block->start) {
            uint64_t end = block->start + chunk[next].size;
            block_extend(block, end);
            block->has_header = true;
            /* The slack has a limit, and pointers beyond it must not be erased. */
            if (block_end(block) == end)
                chunk[next] = *block;
        } else if (!ranges_find(walker->heaps, block->start)) {
            /* Where brk fails, the main arena goes on in mappings that nothing lists. */
            walker->has_failed |=
                block->origin == BLOCK_OF_HEAP && !(word_at(walker, block->start - WORD_SIZE) & HAS_OWN_MAPPING);
            g_array_index(recorded, struct block, kept++) = *block;
        }
    }
    g_array_set_size(recorded, kept);
}

/* In place, since there may be many millions of chunks. */
static void merge_into_chunks(GArray *chunks, const GArray *others)
{
    guint count = 0;
    EACH_LIVE_BLOCK (chunk, chunks)
        if (chunk->size > 0 || chunk->origin != BLOCK_UNRECORDED)
            g_array_index(chunks, struct block, count++) = *chunk;
    g_array_set_size(chunks, count + others->len);
    struct block *all = (struct block *)(void *)chunks->data;
    for (guint left = others->len; left > 0;) {
        const struct block *other = &g_array_index(others, struct block, left - 1);
        bool takes_chunk = count > 0 && all[count - 1].start > other->start;
        all[count + left - 1] = takes_chunk ? all[count - 1] : *other;
        count -= takes_chunk;
        left -= !takes_chunk;
    }
}

bool glibc_heap_walk(const struct process_copy *copy, GArray **blocks)
{
    GArray *chunks = blocks_new();
    g_autoptr(GArray) heaps = ranges_new();
    g_autoptr(GArray) arenas = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct walker walker = {copy->memory, chunks, heaps, arenas, false};
    walk_heaps(&walker, copy);
    ranges_sort(heaps);
    find_cached_chunks(&walker);
    match_chunks(&walker, *blocks);
    merge_into_chunks(chunks, *blocks);
    g_array_unref(*blocks);
    *blocks = chunks;
    EACH_ELEMENT (const struct range, heap, heaps)
        blocks_erase_gaps(chunks, copy->memory, heap->start, heap->end);
    /* An arena points to the headers of free chunks, and a header may lie in the last word of the block before. */
    EACH_ELEMENT (const uint64_t, arena, arenas)
        memory_copy_erase(copy->memory, *arena, *arena + ARENA_SIZE);
    return !walker.has_failed;
}
