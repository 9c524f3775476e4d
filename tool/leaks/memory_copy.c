#include "tool/leaks/memory_copy.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/memory.h"

enum { FIRST_CAPACITY = 1 << 17, SLOT_BITS = 32 };

struct memory_copy *memory_copy_new(void)
{
    struct memory_copy *copy = g_new0(struct memory_copy, 1);
    copy->pages = g_array_new(FALSE, FALSE, sizeof(struct copied_page));
    return copy;
}

void memory_copy_free(struct memory_copy *copy)
{
    if (!copy)
        return;
    os_unmap(copy->words, copy->capacity * WORD_SIZE);
    g_array_unref(copy->pages);
    page_map_clear(&copy->page_index);
    g_free(copy);
}

void memory_copy_declare(struct memory_copy *copy, uint64_t start, uint64_t end)
{
    for (uint64_t slot = start >> SLOT_BITS; slot <= (end - 1) >> SLOT_BITS && slot < sizeof copy->is_mapped; slot++)
        copy->is_mapped[slot] = true;
}

static bool reserve(struct memory_copy *copy, size_t count)
{
    if (copy->word_count + count <= copy->capacity)
        return true;
    size_t capacity = MAX(copy->capacity, FIRST_CAPACITY);
    while (capacity < copy->word_count + count)
        capacity *= 2;
    uint64_t *words = os_remap(copy->words, copy->capacity * WORD_SIZE, capacity * WORD_SIZE);
    if (!words)
        return false;
    /* Page faults would otherwise take most of the pause. */
    madvise(words, capacity * WORD_SIZE, MADV_HUGEPAGE);
    copy->words = words;
    copy->capacity = capacity;
    return true;
}

static bool is_zero(const uint64_t *words, size_t count)
{
    return words[0] == 0 && memcmp(words, words + 1, (count - 1) * WORD_SIZE) == 0;
}

/* The inner loop has no branch, since pointers and other data alternate unpredictably. */
static void add_page(struct memory_copy *copy, uint64_t address, const uint64_t *contents)
{
    struct copied_page page = {address, copy->word_count, {0}, {0}};
    uint64_t *const first = copy->words + copy->word_count;
    uint64_t *out = first;
    for (size_t group = 0; group < G_N_ELEMENTS(page.is_kept); group++, contents += 64) {
        page.kept_before[group] = (uint16_t)(out - first);
        if (is_zero(contents, 64))
            continue;
        uint64_t bits = 0;
        for (unsigned i = 0; i < 64; i++) {
            uint64_t word = contents[i], bare = word & ADDRESS_MASK;
            uint64_t is_kept = (bare != 0) & ((word == bare) | copy->is_mapped[bare >> SLOT_BITS]);
            *out = bare;
            out += is_kept;
            bits = bits >> 1 | is_kept << 63;
        }
        page.is_kept[group] = bits;
    }
    copy->word_count += (size_t)(out - first);
    if (out > first)
        g_array_append_val(copy->pages, page);
}

bool memory_copy_add(struct memory_copy *copy, uint64_t address, const uint64_t *contents, size_t page_count)
{
    if (!reserve(copy, page_count * PAGE_WORDS))
        return false;
    for (size_t i = 0; i < page_count; i++)
        add_page(copy, address + i * COPY_PAGE_SIZE, contents + i * PAGE_WORDS);
    copy->scanned_bytes += page_count * COPY_PAGE_SIZE;
    return true;
}

static size_t words_in_whole_pages(const struct memory_copy *copy)
{
    size_t page_words = (size_t)getpagesize() / WORD_SIZE;
    return (copy->word_count + page_words - 1) / page_words * page_words;
}

/* Moves the part's pages, which is far faster than copying them. The words between two parts are 0. */
static bool append(struct memory_copy *copy, struct memory_copy *later)
{
    size_t first = words_in_whole_pages(copy), size = words_in_whole_pages(later) * WORD_SIZE;
    copy->scanned_bytes += later->scanned_bytes;
    if (size == 0)
        return true;
    memset(copy->words + copy->word_count, 0, (first - copy->word_count) * WORD_SIZE);
    EACH_ELEMENT (struct copied_page, page, later->pages)
        page->first_word += first;
    g_array_append_vals(copy->pages, later->pages->data, later->pages->len);
    copy->word_count = first + later->word_count;
    if (os_raw_mremap(later->words, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, copy->words + first) == MAP_FAILED)
        return false;
    later->words += size / WORD_SIZE;
    later->capacity -= size / WORD_SIZE;
    return true;
}

bool memory_copy_finish(struct memory_copy *copy, GPtrArray *later_parts)
{
    /* All the room is taken first, since a mapping cannot grow once it is in pieces. */
    size_t total = words_in_whole_pages(copy);
    EACH_POINTER (const struct memory_copy, part, later_parts)
        total += words_in_whole_pages(part);
    if (!reserve(copy, total - copy->word_count))
        return false;
    EACH_POINTER (struct memory_copy, part, later_parts)
        if (!append(copy, part))
            return false;
    for (guint i = 0; i < copy->pages->len; i++)
        page_map_put(&copy->page_index, g_array_index(copy->pages, struct copied_page, i).address, i);
    return true;
}

/* The number of pages that start below `address` and whose words start before `word_index`. */
static size_t count_pages_before(const struct memory_copy *copy, uint64_t address, size_t word_index)
{
    const struct copied_page *pages = (const struct copied_page *)(void *)copy->pages->data;
    size_t low = 0;
    for (size_t high = copy->pages->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (pages[middle].address < address && pages[middle].first_word < word_index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The builtin is a call where the instruction cannot be assumed. */
static inline size_t count_bits(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_MAX / 3;
    bits = (bits & UINT64_MAX / 5) + (bits >> 2 & UINT64_MAX / 5);
    return ((bits + (bits >> 4)) & UINT64_MAX / 17) * (UINT64_MAX / 255) >> 56;
}

static inline size_t rank_in_page(const struct copied_page *page, uint64_t address)
{
    size_t slot = address % COPY_PAGE_SIZE / WORD_SIZE;
    uint64_t lower = page->is_kept[slot / 64] & ((UINT64_C(1) << slot % 64) - 1);
    return page->first_word + page->kept_before[slot / 64] + count_bits(lower);
}

/* The number of kept words below an address. */
static inline size_t rank(const struct memory_copy *copy, uint64_t address)
{
    address = (MIN(address, ADDRESS_MASK) + WORD_SIZE - 1) / WORD_SIZE * WORD_SIZE;
    uint32_t index = page_map_get(&copy->page_index, address);
    if (index != NO_INDEX)
        return rank_in_page(&g_array_index(copy->pages, struct copied_page, index), address);
    size_t next = count_pages_before(copy, address, SIZE_MAX);
    return next < copy->pages->len ? g_array_index(copy->pages, struct copied_page, next).first_word : copy->word_count;
}

struct word_span memory_copy_span(const struct memory_copy *copy, uint64_t start, uint64_t end)
{
    if (start >= end || copy->pages->len == 0)
        return (struct word_span){0};
    /* Most blocks lie within one page. */
    bool is_in_page = start % WORD_SIZE == 0 && end % WORD_SIZE == 0 && (start ^ end) < COPY_PAGE_SIZE;
    uint32_t index = is_in_page ? page_map_get(&copy->page_index, start) : NO_INDEX;
    if (index != NO_INDEX) {
        const struct copied_page *page = &g_array_index(copy->pages, struct copied_page, index);
        return (struct word_span){copy->words + rank_in_page(page, start), copy->words + rank_in_page(page, end)};
    }
    return (struct word_span){copy->words + rank(copy, start), copy->words + rank(copy, end)};
}

uint64_t memory_copy_address_of(const struct memory_copy *copy, const uint64_t *word)
{
    size_t index = (size_t)(word - copy->words);
    const struct copied_page *page =
        &g_array_index(copy->pages, struct copied_page, count_pages_before(copy, UINT64_MAX, index + 1) - 1);
    size_t group = G_N_ELEMENTS(page->is_kept) - 1;
    while (page->first_word + page->kept_before[group] > index)
        group--;
    uint64_t bits = page->is_kept[group];
    for (size_t skipped = page->first_word + page->kept_before[group]; skipped < index; skipped++)
        bits &= bits - 1;
    return page->address + (group * 64 + (size_t)__builtin_ctzll(bits)) * WORD_SIZE;
}

uint64_t memory_copy_word(const struct memory_copy *copy, uint64_t address)
{
    uint32_t index = address % WORD_SIZE ? NO_INDEX : page_map_get(&copy->page_index, address);
    if (index == NO_INDEX)
        return 0;
    const struct copied_page *page = &g_array_index(copy->pages, struct copied_page, index);
    size_t slot = address % COPY_PAGE_SIZE / WORD_SIZE;
    return page->is_kept[slot / 64] >> slot % 64 & 1 ? copy->words[rank_in_page(page, address)] : 0;
}

void memory_copy_erase(struct memory_copy *copy, uint64_t start, uint64_t end)
{
    struct word_span span = memory_copy_span(copy, start, end);
    EACH_WORD (word, span)
        *word = 0;
}
