/* Words that read as zero in a forked child, whether it came from fork, _Fork or clone.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include <stdint.h>

#include "os/compiler.h"
#include "os/cpu.h"

union os_fork_page {
    struct {
        _Atomic uint32_t epoch; /* see runtime/output/phase.h */
        _Atomic uint32_t phase; /* likewise */
        _Atomic uint32_t generation;
        _Atomic uint32_t forks_under_way; /* counted by the fork handlers */
    };
    _Alignas(CPU_MAX_PAGE_SIZE) char whole[CPU_MAX_PAGE_SIZE];
};
extern union os_fork_page os_fork_page OS_HIDDEN;

uint32_t os_start_generation(void);

/* 1 in a fresh process image, and one more in each forked child. */
static inline uint32_t os_generation(void)
{
    uint32_t generation = LOAD_RELAXED(os_fork_page.generation);
    return LIKELY(generation) ? generation : os_start_generation();
}

/* For a fork handler, where the kernel cannot wipe the page itself. */
void os_wipe_fork_page(void);
