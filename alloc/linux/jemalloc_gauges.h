/* Reads jemalloc's statistics. Any thread, but only from where malloc could be called; not signal-safe. */
#pragma once

#include "alloc/linux/next.h"
#include "runtime/output/gauges.h"

/* NULL unless the program runs on jemalloc. */
extern allocator_gauges *_Atomic jemalloc_gauges OS_HIDDEN;

/* Needs next_ensure_found. */
void jemalloc_gauges_find(void);

/* It is safe to call the allocator only where the program has just called it, or is about to. */
static inline allocator_gauges *jemalloc_gauges_if_safe(void)
{
    return next_is_running ? NULL : LOAD_RELAXED(jemalloc_gauges);
}
