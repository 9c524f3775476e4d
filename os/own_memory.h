/* The list of the library's private mappings. They hold addresses of the program's blocks, so a leak scan reads this
 * list from outside and leaves them out, with the library's variables.
 * Any thread; memory from mmap only; no lock; signal-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An entry is one word, so that it changes atomically: a page number, then a count of pages. It is 0 if vacant. */
enum { OWN_MEMORY_PAGE_BITS = 12, OWN_MEMORY_COUNT_BITS = 28 };
/* A part of the list is the address of the next part, or 0, and then its entries. */
enum { OWN_MEMORY_FIRST_ENTRIES = 27, OWN_MEMORY_LATER_ENTRIES = 2047 };

/* Among the library's variables there may be memory that it has lent to the program. */
struct own_memory {
    _Atomic uint64_t first_part[1 + OWN_MEMORY_FIRST_ENTRIES];
    uint64_t variables_start, variables_end;
    uint64_t lent_start, lent_end;
};

static inline uint64_t own_memory_start(uint64_t entry)
{
    return entry >> OWN_MEMORY_COUNT_BITS << OWN_MEMORY_PAGE_BITS;
}

static inline uint64_t own_memory_end(uint64_t entry)
{
    return own_memory_start(entry) + ((entry & ((UINT64_C(1) << OWN_MEMORY_COUNT_BITS) - 1)) << OWN_MEMORY_PAGE_BITS);
}

/* The address of the struct own_memory. */
uintptr_t own_memory_publish(void);

void own_memory_lend(const void *memory, size_t size);

/* Add after mapping and remove before unmapping, so that the list never covers the program's memory. */
void own_memory_add(const void *memory, size_t size);
void own_memory_remove(const void *memory, size_t size);
