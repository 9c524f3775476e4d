#include "os/resident.h"

#include "os/windows/win32.h"

#include <psapi.h>

/* The working set is read with no file. */
void os_resident_open(struct os_resident_source *source)
{
    source->fd = -1;
}

void os_resident_close(struct os_resident_source *source)
{
    (void)source;
}

void os_resident_read(struct os_resident_source *source, uint32_t process_id, uint64_t *bytes,
                      uint64_t *anonymous_bytes)
{
    (void)source, (void)process_id;
    PROCESS_MEMORY_COUNTERS counters;
    if (K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters) && counters.WorkingSetSize) {
        *bytes = counters.WorkingSetSize;
        *anonymous_bytes = 0;
    }
}
