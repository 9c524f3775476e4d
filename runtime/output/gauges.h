/* Readings of RSS and of the allocator's own counters, taken by whichever thread is on a slow path when one is due.
 * Any thread; no allocation; errno is kept. Signal-safe unless the allocator is asked. */
#pragma once

#include "format/layout.h"
#include "os/compiler.h"

/* Fills in the gauges after GAUGE_RSS, if it can. It is called outside any critical section, since it may wait for a
 * thread that a garbage collector has stopped. */
typedef void allocator_gauges(uint64_t bytes[GAUGE_KINDS]);

/* Called when an image is opened and closed. */
void gauges_open(bool is_wanted);
void gauges_close(void);

/* When the next reading is due, in ticks: [0] without the allocator's counters, [1] with them. */
extern _Atomic uint64_t gauges_due[2] OS_HIDDEN;

/* Takes a reading now. `ask` may be NULL. */
void gauges_read(allocator_gauges *ask);

void gauges_read_unless_taken(uint64_t due, allocator_gauges *ask);

/* True if a reading was due. */
static inline bool gauges_poll(uint64_t now_ticks, allocator_gauges *ask)
{
    uint64_t due = LOAD_RELAXED(gauges_due[ask != NULL]);
    if (LIKELY(now_ticks < due))
        return false;
    gauges_read_unless_taken(due, ask);
    return true;
}

enum { LARGE_RELEASE = 1 << 20 };

/* Call before giving up `size` bytes. If that is a large release, this may take a reading and return true. The caller
 * then calls gauges_read afterwards, since the program's next event may be a long time away. */
bool gauges_before_release(size_t size);

/* Reads the allocator's counters at a normal exit, or is NULL. */
extern allocator_gauges *_Atomic gauges_at_exit OS_HIDDEN;
