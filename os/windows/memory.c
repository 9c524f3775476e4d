#include "os/memory.h"

#include <string.h>

#include "os/windows/win32.h"

enum { ALLOCATION_GRANULARITY = 64 << 10 };

size_t os_page_size(void)
{
    return ALLOCATION_GRANULARITY;
}

void *os_map(size_t size)
{
    DWORD last_error = GetLastError();
    void *memory = VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    SetLastError(last_error);
    return memory;
}

void os_unmap(void *memory, size_t size)
{
    (void)size;
    DWORD last_error = GetLastError();
    void *start = (char *)memory - (uintptr_t)memory % ALLOCATION_GRANULARITY;
    if (memory && !VirtualFree(start, 0, MEM_RELEASE))
        UnmapViewOfFile(start);
    SetLastError(last_error);
}

void *os_remap(void *memory, size_t old_size, size_t new_size)
{
    void *moved = os_map(new_size);
    if (moved && memory) {
        memcpy(moved, memory, old_size < new_size ? old_size : new_size);
        os_unmap(memory, old_size);
    }
    return moved;
}

void *os_map_file(int fd, uint64_t offset, size_t size)
{
    DWORD last_error = GetLastError();
    size_t lead = offset % ALLOCATION_GRANULARITY;
    uint64_t start = offset - lead;
    HANDLE section = CreateFileMappingW(win32_handle(fd), NULL, PAGE_READWRITE, 0, 0, NULL);
    char *pages =
        section ? MapViewOfFile(section, FILE_MAP_WRITE, (DWORD)(start >> 32), (DWORD)start, lead + size) : NULL;
    if (section)
        CloseHandle(section);
    SetLastError(last_error);
    return pages ? pages + lead : NULL;
}

bool os_view_file_at(void *address, int fd, size_t size)
{
    (void)address, (void)fd, (void)size;
    return false;
}

void os_detach_view(void *view, size_t size)
{
    (void)view, (void)size;
}

bool os_is_readable(uintptr_t address)
{
    const NT_TIB *stack = (const NT_TIB *)win32_thread_block();
    if (address >= (uintptr_t)__builtin_dwarf_cfa() && address < (uintptr_t)stack->StackBase &&
        (uintptr_t)__builtin_dwarf_cfa() >= (uintptr_t)stack->StackLimit)
        return true;
    MEMORY_BASIC_INFORMATION region;
    DWORD last_error = GetLastError();
    bool is_mapped = VirtualQuery((const void *)address, &region, sizeof region) && region.State == MEM_COMMIT;
    SetLastError(last_error);
    return is_mapped && !(region.Protect & (PAGE_NOACCESS | PAGE_EXECUTE | PAGE_GUARD));
}
