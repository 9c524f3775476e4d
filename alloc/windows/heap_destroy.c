#include "alloc/windows/heap_destroy.h"

#include "alloc/live.h"
#include "alloc/sampling.h"
#include "os/windows/win32.h"

int hook_heap_destroy(void *heap)
{
    DWORD last_error = GetLastError();
    /* At exit, a killed thread may hold the heap's lock. */
    bool walks = LOAD_ACQUIRE(live_filter_in_use) && heap != GetProcessHeap() && !win32_is_exiting();
    for (PROCESS_HEAP_ENTRY entry = {0}; walks && HeapWalk(heap, &entry);)
        if ((entry.wFlags & PROCESS_HEAP_ENTRY_BUSY) && live_may_hold(entry.lpData))
            sampling_forget(entry.lpData, &CPU_CALLER_FRAME());
    SetLastError(last_error);
    return HeapDestroy(heap);
}
