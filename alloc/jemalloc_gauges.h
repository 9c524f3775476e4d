/* Reads jemalloc's statistics. Any thread, but only from where malloc could be called; not signal-safe. */
#pragma once

#include "runtime/output/gauges.h"

/* NULL unless the program runs on jemalloc. */
extern allocator_gauges *_Atomic jemalloc_gauges OS_HIDDEN;

/* Needs next_ensure_found. */
void jemalloc_gauges_find(void);
