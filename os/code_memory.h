/* Memory for added code, and changes to the program's own. No allocation; no lock; errno may change. The caller keeps
 * two threads from changing the same page. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Writable memory from all of which a 32-bit distance reaches all of `start` to `end`, and back; or NULL. */
void *os_map_near(uintptr_t start, uintptr_t end, size_t size);

/* Makes the pages of a range executable, and writable or not. False if the system forbids it. */
bool os_protect_code(uintptr_t start, uintptr_t end, bool is_writable);

/* Whether a thread that runs these bytes while they change sees either all or none of the change. */
static inline bool os_can_replace_code(uintptr_t address, size_t size)
{
    const size_t fetched_together = 16;
    return size <= sizeof(uint64_t) && address % fetched_together + size <= fetched_together;
}

/* Changes such bytes. False if the system forbids it. */
bool os_replace_code(uintptr_t address, const uint8_t *bytes, size_t size);
