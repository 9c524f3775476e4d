#include "os/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARENA_BLOCK = 64 << 10, ARENA_ALIGNMENT = 16 };

static void *map(void *address, size_t size, int flags, int fd, uint64_t offset)
{
    int saved_errno = errno;
    void *memory = mmap(address, size, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

void *os_map(size_t size)
{
    return map(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void os_unmap(void *memory, size_t size)
{
    int saved_errno = errno;
    if (memory)
        munmap(memory, size);
    errno = saved_errno;
}

void *os_remap(void *memory, size_t old_size, size_t new_size)
{
    if (!memory)
        return os_map(new_size);
    int saved_errno = errno;
    void *moved = mremap(memory, old_size, new_size, MREMAP_MAYMOVE);
    errno = saved_errno;
    return moved == MAP_FAILED ? NULL : moved;
}

void *os_map_file(int fd, uint64_t offset, size_t size)
{
    return map(NULL, size, MAP_SHARED, fd, offset);
}

void os_detach_view(void *view, size_t size)
{
    if (view)
        map(view, size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

bool os_is_readable(uintptr_t address)
{
    /* The kernel copies the mask in before it rejects the unknown operation, so nothing changes. */
    int saved_errno = errno;
    long result = syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t));
    bool readable = result < 0 && errno == EINVAL;
    errno = saved_errno;
    return readable;
}

void *os_arena_take(struct os_arena *arena, size_t size)
{
    size = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (!arena->next || arena->next > arena->end || size > (size_t)(arena->end - arena->next)) {
        size_t block_size = size > ARENA_BLOCK ? size : ARENA_BLOCK;
        char *block = os_map(block_size);
        if (!block)
            return NULL;
        *arena = (struct os_arena){block, block + block_size};
    }
    void *piece = arena->next;
    arena->next += size;
    return piece;
}
