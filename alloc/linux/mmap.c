/* Interposes mmap, munmap and mremap. glibc's own calls never come here, and another allocator's are ignored because
 * they are already counted as heap. */
#include <stdarg.h>
#include <sys/mman.h>

#include "alloc/linux/kernel_mappings.h"
#include "alloc/linux/mappings.h"
#include "alloc/linux/next.h"
#include "os/loader.h"
#include "os/memory.h"
#include "runtime/output/gauges.h"

/* Declared by symbol name, since the headers may redirect mmap to mmap64. */
OS_EXPORT void *map(void *address, size_t size, int access, int flags, int fd, off_t offset) __asm__("mmap");
OS_EXPORT void *map_64(void *address, size_t size, int access, int flags, int fd, off_t offset) __asm__("mmap64")
    __attribute__((alias("mmap")));
/* What a statically linked allocator calls instead: see static-allocator.symbols. */
OS_EXPORT void *spall_allocator_mmap(void *address, size_t size, int access, int flags, int fd, off_t offset);

/* Do not look up the next functions here: dlsym may allocate, and the caller may be an allocator. */
static bool has_next(void)
{
    return LOAD_ACQUIRE(next_is_found);
}

static bool is_programs(struct cpu_frame from)
{
    return !os_is_own_address(from.pc) && !(has_next() && next_maps_heap_at(from.pc));
}

static void *pass_on(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    return (has_next() ? next_allocator.mmap : os_raw_mmap)(address, size, access, flags, fd, offset);
}

void *spall_allocator_mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    return pass_on(address, size, access, flags, fd, offset);
}

void *map(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    uint64_t sequence = mappings_sequence();
    void *start = pass_on(address, size, access, flags, fd, offset);
    if (start == MAP_FAILED || !is_programs(from))
        return start;
    if (flags & MAP_ANONYMOUS)
        mappings_add((uintptr_t)start, size,
                     (flags & MAP_SHARED ? MAPPING_SHARED : 0) | (access == PROT_NONE ? MAPPING_RESERVED : 0), from);
    else if (flags & MAP_FIXED)
        mappings_remove((uintptr_t)start, size, sequence, from);
    return start;
}

OS_EXPORT int munmap(void *address, size_t size)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    uint64_t sequence = mappings_sequence();
    bool reads_again = is_programs(from) && gauges_before_release(size);
    if (sequence && is_programs(from))
        mappings_before_unmap();
    int result = (has_next() ? next_allocator.munmap : os_raw_munmap)(address, size);
    if (result == 0 && is_programs(from))
        mappings_remove((uintptr_t)address, size, sequence, from);
    if (reads_again)
        gauges_read(NULL);
    return result;
}

/* Counted like realloc: a free and a new allocation. With MREMAP_DONTUNMAP or an old size of 0, nothing is freed. */
OS_EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    uint64_t sequence = mappings_sequence();
    /* Asked first, because once the mapping has moved, another thread may put a new one in its place. */
    int kind = is_programs(from) ? mappings_flags_at((uintptr_t)old, from) : MAPPING_NONE;
    void *start = has_next() ? next_allocator.mremap(old, old_size, size, flags, wanted)
                             : os_raw_mremap(old, old_size, size, flags, wanted);
    if (start == MAP_FAILED || !is_programs(from))
        return start;
    if (old_size > 0 && !(flags & MREMAP_DONTUNMAP))
        mappings_remove((uintptr_t)old, old_size, sequence, from);
    if (kind == MAPPING_UNKNOWN)
        kind = kernel_mapping_flags((uintptr_t)start);
    if (kind >= 0)
        mappings_add((uintptr_t)start, size, kind, from);
    else if (flags & MREMAP_FIXED)
        mappings_remove((uintptr_t)start, size, sequence, from);
    return start;
}
