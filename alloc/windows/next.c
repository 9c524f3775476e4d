#include "alloc/windows/next.h"

bool next_is_shadowed;
_Atomic bool next_is_found = true;
OS_THREAD_LOCAL bool next_is_running_tls;
allocator_gauges *_Atomic next_gauges;

bool next_find(void)
{
    return true;
}

bool next_follows_us(void)
{
    return !next_is_shadowed;
}

/* The rest concern allocators that we find only on Linux. */

bool next_is_sanitizer(void)
{
    return false;
}

bool next_is_allocator_code(uintptr_t address)
{
    (void)address;
    return false;
}

void next_notice_backtrace(const uint64_t *frames, size_t count)
{
    (void)frames, (void)count;
}

void next_find_gauges(void)
{
}
