#include "os/code_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/memory.h"

/* Low addresses stay unmapped, so that a null pointer with an offset still faults. */
enum { REACH = INT32_MAX - (1 << 20), LOWEST = 1 << 20, STEP = 1 << 20 };

static bool is_near(uintptr_t start, uintptr_t end, uintptr_t place, size_t size)
{
    return place >= LOWEST && (place < start ? end - place : place + size - start) < REACH;
}

/* Any place, if `place` is 0. */
static void *map_at(uintptr_t start, uintptr_t end, uintptr_t place, size_t size)
{
    void *memory = os_raw_mmap((void *)place, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED_NOREPLACE : 0), -1, 0);
    if (memory != MAP_FAILED && is_near(start, end, (uintptr_t)memory, size))
        return memory;
    if (memory != MAP_FAILED)
        os_raw_munmap(memory, size);
    return NULL;
}

void *os_map_near(uintptr_t start, uintptr_t end, size_t size)
{
    uintptr_t page_mask = (uintptr_t)getpagesize() - 1;
    void *memory = map_at(start, end, 0, size);
    /* The heap grows up from the executable, so below is better, and failing that the farthest place above. */
    for (uintptr_t place = (start - size) & ~page_mask; !memory && place < start && is_near(start, end, place, size);
         place -= STEP)
        memory = map_at(start, end, place, size);
    for (uintptr_t place = (start + REACH - STEP - size) & ~page_mask; !memory && place > end; place -= STEP)
        memory = map_at(start, end, place, size);
    return memory;
}

bool os_protect_code(uintptr_t start, uintptr_t end, bool is_writable)
{
    start &= ~((uintptr_t)getpagesize() - 1);
    return mprotect((void *)start, end - start, PROT_READ | PROT_EXEC | (is_writable ? PROT_WRITE : 0)) == 0;
}

bool os_replace_code(uintptr_t address, const uint8_t *bytes, size_t size)
{
    typedef volatile uint64_t __attribute__((aligned(1), may_alias)) unaligned_word;
    bool was_writable = os_is_writable(address);
    if (!was_writable && !os_protect_code(address, address + size, true))
        return false;
    /* One store within a cache line is atomic. */
    uintptr_t place = address % 16 > sizeof(uint64_t) ? address & ~(uintptr_t)7 : address;
    uint64_t word = *(unaligned_word *)place;
    memcpy((char *)&word + (address - place), bytes, size);
    *(unaligned_word *)place = word;
    if (!was_writable)
        os_protect_code(address, address + size, false);
    return true;
}
