/* Under --leaks, clears new blocks, as LeakSanitizer does. A pointer that an earlier block left in the memory would
 * hide the leak of what it points to. Any thread; no allocation; signal-safe. */
#pragma once

#include "runtime/lifecycle/recording.h"
#include "runtime/output/image.h"

/* Larger blocks mostly come straight from the kernel. */
enum { MAX_CLEARED_SIZE = 256 << 10 };

static inline void clear_new_block(void *block, size_t size)
{
    if (LIKELY(!recording.settings.scans_for_leaks) || !block || size > MAX_CLEARED_SIZE)
        return;
    /* A scan reads the spare bytes too, since a program may use them. glibc's sizes are known. */
    if ((image.header->conditions & (CONDITION_LIBC_MALLOC | CONDITION_VALGRIND)) == CONDITION_LIBC_MALLOC)
        size = size <= 24 ? 24 : (size + 7) / 16 * 16 + 8;
    /* Writing only what is not zero leaves untouched pages out of RSS. */
    for (uint64_t *word = block, *end = word + size / sizeof *word; word < end; word++)
        if (*word)
            *word = 0;
}
