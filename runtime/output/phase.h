/* The phase, which is the state of the lifecycle, and the epoch, which tells threads that something has changed. Each
 * thread remembers the epoch at which it last read the library's state, and takes a slow path when the epoch differs. A
 * start, a stop, a change of rate, a fork and `ctl` all change it.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include <stdbool.h>

#include "os/fork_page.h"
#include "runtime/output/control.h"

enum phase {
    PHASE_UNINITIALISED, /* a new process image, or a forked child */
    PHASE_INITIALISING,
    PHASE_IDLE,
    PHASE_RECORDING,
    PHASE_EXPORTING, /* the process is exiting, and waits for the timeline to be written */
};

/* No epoch has this value. */
#define EPOCH_NEVER UINT64_C(0xffffffff)
/* Set in the epoch while nothing is sampled: the allocator's entry points then skip all their checks. */
#define EPOCH_DORMANT (UINT32_C(1) << 31)
/* No epoch has this bit. In a thread's fast_epoch, it sends the call hooks through the filters. */
#define EPOCH_FILTERED (UINT64_C(1) << 63)

static inline enum phase phase_now(void)
{
    return (enum phase)LOAD_ACQUIRE(os_fork_page.phase);
}

/* Read it before the state that it covers. */
static inline uint64_t phase_epoch(void)
{
    return LOAD_ACQUIRE(os_fork_page.epoch) + LOAD_ACQUIRE(control_view.manifest.control.version);
}

static OS_ALWAYS_INLINE uint64_t phase_epoch_with(uint32_t own_part)
{
    return own_part + LOAD_FOLDED(control_view.manifest.control.version);
}

/* For the fast paths, which only compare it. */
static OS_ALWAYS_INLINE uint64_t phase_epoch_fast(void)
{
    return phase_epoch_with(LOAD_RELAXED(os_fork_page.epoch));
}

/* Call it after changing the state that it covers. */
void phase_next_epoch(void);

/* False, and nothing changes, if the phase is not `from`. */
bool phase_change(enum phase from, enum phase to);

/* The phase, once it is no longer PHASE_EXPORTING. The program has finished by then, and its other threads would
 * otherwise run on for as long as the export takes. Not for a critical section. */
enum phase phase_after_export(void);

/* Sets EPOCH_DORMANT until the next change, unless the epoch is no longer `epoch`. */
void phase_go_dormant(uint64_t epoch);
