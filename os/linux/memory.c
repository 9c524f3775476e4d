#include "os/memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/compiler.h"
#include "os/own_memory.h"

/* For the tests that build this library with TSan, which does not see system calls. The kernel orders an unmap before
 * the map that reuses its addresses. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>

static char address_space;
#define BEFORE_UNMAP() __tsan_release(&address_space)
#define AFTER_MAP() __tsan_acquire(&address_space)
#else
#define BEFORE_UNMAP() ((void)0)
#define AFTER_MAP() ((void)0)
#endif

static _Atomic bool program_locks_memory;

void os_keep_memory_unlocked(void)
{
    program_locks_memory = true;
}

static void *map(void *address, size_t size, int flags, int fd, uint64_t offset)
{
    int saved_errno = errno;
    void *memory = os_raw_mmap(address, size, PROT_READ | PROT_WRITE, flags, fd, (int64_t)offset);
    AFTER_MAP();
    if (memory != MAP_FAILED && !address && (flags & MAP_PRIVATE))
        own_memory_add(memory, size);
    if (memory != MAP_FAILED && LOAD_RELAXED(program_locks_memory))
        syscall(SYS_munlock, memory, size);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

/* A file's layout is the same for every page size, so a view may begin within a page. */
static size_t offset_in_page(uint64_t position)
{
    return position & ((size_t)getpagesize() - 1);
}

void *os_map(size_t size)
{
    return map(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void os_unmap(void *memory, size_t size)
{
    int saved_errno = errno;
    size_t lead = offset_in_page((uintptr_t)memory);
    BEFORE_UNMAP();
    if (memory) {
        own_memory_remove(memory, size);
        os_raw_munmap((char *)memory - lead, lead + size);
    }
    errno = saved_errno;
}

void *os_remap(void *memory, size_t old_size, size_t new_size)
{
    if (!memory)
        return os_map(new_size);
    int saved_errno = errno;
    BEFORE_UNMAP();
    own_memory_remove(memory, old_size);
    void *moved = os_raw_mremap(memory, old_size, new_size, MREMAP_MAYMOVE, NULL);
    own_memory_add(moved == MAP_FAILED ? memory : moved, moved == MAP_FAILED ? old_size : new_size);
    AFTER_MAP();
    errno = saved_errno;
    return moved == MAP_FAILED ? NULL : moved;
}

void *os_map_file(int fd, uint64_t offset, size_t size)
{
    size_t lead = offset_in_page(offset);
    char *pages = map(NULL, lead + size, MAP_SHARED, fd, offset - lead);
    return pages ? pages + lead : NULL;
}

bool os_view_file_at(void *address, int fd, size_t size)
{
    int saved_errno = errno;
    bool is_mapped = os_raw_mmap(address, size, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED;
    errno = saved_errno;
    if (!is_mapped) /* the old pages may be gone all the same */
        os_detach_view(address, size);
    return is_mapped;
}

void os_detach_view(void *view, size_t size)
{
    size_t lead = offset_in_page((uintptr_t)view);
    if (view)
        map((char *)view - lead, lead + size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void *os_raw_mmap(void *address, size_t size, int access, int flags, int fd, int64_t offset)
{
    return (void *)syscall(SYS_mmap, address, size, (long)access, (long)flags, (long)fd, offset);
}

int os_raw_munmap(void *address, size_t size)
{
    return (int)syscall(SYS_munmap, address, size);
}

void *os_raw_mremap(void *old, size_t old_size, size_t size, int flags, void *wanted)
{
    return (void *)syscall(SYS_mremap, old, old_size, size, (long)flags, wanted);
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

/* Has the kernel add zero to a word, which fails where a store would fault. */
bool os_is_writable(uintptr_t address)
{
    uint32_t unused = 0;
    int saved_errno = errno;
    bool is_writable = syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, address & ~(uintptr_t)3,
                               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
    errno = saved_errno;
    return is_writable;
}

size_t os_page_size(void)
{
    return (size_t)getpagesize();
}
