#include "os/own_memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/compiler.h"

enum { LATER_PART_SIZE = (1 + OWN_MEMORY_LATER_ENTRIES) * sizeof(uint64_t) };

extern const char end_of_code[] __asm__("__etext") OS_HIDDEN;
extern const char end_of_variables[] __asm__("_end") OS_HIDDEN;

static struct own_memory own;

uintptr_t own_memory_publish(void)
{
    own.variables_start = (uintptr_t)end_of_code;
    own.variables_end = (uintptr_t)end_of_variables;
    return (uintptr_t)&own;
}

void own_memory_lend(const void *memory, size_t size)
{
    own.lent_start = (uintptr_t)memory;
    own.lent_end = own.lent_start + size;
}

static size_t entry_count(const _Atomic uint64_t *part)
{
    return part == own.first_part ? OWN_MEMORY_FIRST_ENTRIES : OWN_MEMORY_LATER_ENTRIES;
}

static _Atomic uint64_t *next_part(_Atomic uint64_t *part)
{
    return (_Atomic uint64_t *)(uintptr_t)LOAD_ACQUIRE(part[0]);
}

static void extend(_Atomic uint64_t *last)
{
    long fresh = syscall(SYS_mmap, NULL, (size_t)LATER_PART_SIZE, (long)(PROT_READ | PROT_WRITE),
                         (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    uint64_t none = 0;
    if (fresh != -1 && !atomic_compare_exchange_strong(&last[0], &none, (uint64_t)fresh))
        syscall(SYS_munmap, fresh, (size_t)LATER_PART_SIZE);
}

/* A mapping that cannot be listed is scanned like the program's, which can only hide a leak. */
void own_memory_add(const void *memory, size_t size)
{
    uint64_t pages = (size + (1 << OWN_MEMORY_PAGE_BITS) - 1) >> OWN_MEMORY_PAGE_BITS;
    uint64_t entry = (uintptr_t)memory >> OWN_MEMORY_PAGE_BITS << OWN_MEMORY_COUNT_BITS | pages;
    if (own_memory_start(entry) != (uintptr_t)memory || pages >> OWN_MEMORY_COUNT_BITS)
        return;
    for (_Atomic uint64_t *part = own.first_part; part; part = next_part(part)) {
        for (size_t i = 1; i <= entry_count(part); i++) {
            uint64_t vacant = 0;
            if (!LOAD_RELAXED(part[i]) && atomic_compare_exchange_strong(&part[i], &vacant, entry))
                return;
        }
        if (!next_part(part))
            extend(part);
    }
}

void own_memory_remove(const void *memory, size_t size)
{
    for (_Atomic uint64_t *part = own.first_part; part; part = next_part(part)) {
        for (size_t i = 1; i <= entry_count(part); i++) {
            uint64_t entry = LOAD_RELAXED(part[i]);
            if (own_memory_start(entry) < (uintptr_t)memory + size && own_memory_end(entry) > (uintptr_t)memory) {
                part[i] = 0;
                return;
            }
        }
    }
}
