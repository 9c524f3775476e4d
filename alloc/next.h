/* The program's own allocator, to which the entry points pass their calls. Each system finds it in its own way.
 * Any thread. On Linux, finding it calls dlsym, once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/compiler.h"
#include "runtime/output/gauges.h"

extern _Atomic bool next_is_found OS_HIDDEN;

/* Set around calls into the allocator, so that a block is not counted twice when one of its functions calls another. */
extern OS_THREAD_LOCAL bool next_is_running_tls OS_HIDDEN;
#define next_is_running OS_THIS_THREAD(next_is_running_tls)

bool next_find(void);

/* Finds the allocator if that has not been done. False only for an allocation that the search itself makes. */
static inline bool next_ensure_found(void)
{
    return LIKELY(LOAD_ACQUIRE(next_is_found)) || next_find();
}

/* The rest need next_ensure_found. */

/* Whether calls of malloc reach this library first. */
bool next_follows_us(void);
/* A sanitizer serves strdup and the like by itself, even if it comes after us. */
bool next_is_sanitizer(void);
/* Whether `address` lies in an allocator that may call our entry points itself. */
bool next_is_allocator_code(uintptr_t address);

/* Call it with each sample's backtrace, which may show that the program's operator new leads to us after all. */
void next_notice_backtrace(const uint64_t *frames, size_t count);

/* Reads the allocator's own statistics. NULL unless next_find_gauges has found that it has some. */
extern allocator_gauges *_Atomic next_gauges OS_HIDDEN;
void next_find_gauges(void);

/* It is safe to call the allocator only where the program has just called it, or is about to. */
static inline allocator_gauges *next_gauges_if_safe(void)
{
    return next_is_running ? NULL : LOAD_RELAXED(next_gauges);
}
