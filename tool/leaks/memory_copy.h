/* A copy of a process's memory, so that it can be analysed after the process has resumed. It keeps only the aligned
 * words that may be addresses or sizes, and every other word reads as 0. The top 16 bits of a word are dropped, since
 * programs keep tags there. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "tool/capture/capture.h"
#include "tool/leaks/page_map.h"

enum { WORD_SIZE = 8, PAGE_WORDS = COPY_PAGE_SIZE / WORD_SIZE };
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

struct copied_page {
    uint64_t address;
    size_t first_word; /* an index in the copy's `words` */
    uint64_t is_kept[PAGE_WORDS / 64];
    uint16_t kept_before[PAGE_WORDS / 64];
};

struct memory_copy {
    uint64_t *words; /* in order of address */
    size_t word_count, capacity;
    GArray *pages; /* those with a word that is kept, in order of address */
    struct page_map page_index;
    uint64_t scanned_bytes;
    bool is_mapped[1 << 16]; /* for each 4 GiB of addresses */
};

struct memory_copy *memory_copy_new(void);
void memory_copy_free(struct memory_copy *copy);

/* Call these in this order. A tagged word is kept only if it points near a range that was declared. Pages are added in
 * order of address; that fails if there is no memory. */
void memory_copy_declare(struct memory_copy *copy, uint64_t start, uint64_t end);
bool memory_copy_add(struct memory_copy *copy, uint64_t address, const uint64_t *contents, size_t page_count);
/* Takes the words of copies of higher addresses, which are in order. Fails if there is no memory. */
bool memory_copy_finish(struct memory_copy *copy, GPtrArray *later_parts);

struct word_span {
    uint64_t *first, *end;
};

/* The kept words that start in a range of addresses. */
struct word_span memory_copy_span(const struct memory_copy *copy, uint64_t start, uint64_t end);
/* Where one of those was in the process. */
uint64_t memory_copy_address_of(const struct memory_copy *copy, const uint64_t *word);

uint64_t memory_copy_word(const struct memory_copy *copy, uint64_t address);
/* Zeroes a range that holds no pointer of the program's. */
void memory_copy_erase(struct memory_copy *copy, uint64_t start, uint64_t end);

#define EACH_WORD(word, span) for (uint64_t *word = (span).first; word < (span).end; word++)
#define EACH_COPIED_PAGE(page, copy) EACH_ELEMENT (const struct copied_page, page, (copy)->pages)
