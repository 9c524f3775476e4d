#include "runtime/output/gauges.h"

#include <errno.h>

#include "os/critical.h"
#include "os/lock.h"
#include "os/resident.h"
#include "runtime/output/capture.h"
#include "runtime/output/control.h"
#include "runtime/output/image.h"
#include "runtime/output/notes.h"
#include "runtime/output/phase.h"
#include "runtime/output/ring.h"
#include "runtime/output/timebase.h"

/* Readings grow sparser as the run goes on, which keeps their number small and a short run well covered. */
enum { MIN_INTERVAL_NS = 2000000, MAX_INTERVAL_NS = MAX_READING_INTERVAL_NS, READINGS_PER_AGE = 50, COST_SHARE = 500 };
/* Without a ring, the interval also doubles each time that they have taken this share of the capture. */
enum { SIZE_SHARE = 1024, MIN_SHARE_BYTES = 256 << 10, MAX_DOUBLINGS = 16 };

_Atomic uint64_t gauges_due[2] = {UINT64_MAX, UINT64_MAX};
allocator_gauges *_Atomic gauges_at_exit;

static struct os_lock lock;
static _Atomic bool is_open;
static struct os_resident_source source;
static uint64_t start_ns, first_reading_ns, written_bytes;

void gauges_open(bool is_wanted)
{
    os_lock_critical(&lock, LOCK_GAUGES);
    is_open = is_wanted;
    if (is_wanted)
        os_resident_open(&source);
    start_ns = os_monotonic_ns();
    written_bytes = 0;
    /* Most processes that a shell starts end or exec within this time, and readings would be much of their cost. */
    uint64_t delay_ns = image.ordinal > 0 ? MIN_INTERVAL_NS : 0;
    first_reading_ns = start_ns + delay_ns;
    gauges_due[0] = gauges_due[1] = is_wanted ? timebase_ticks() + timebase_ticks_in(2 * delay_ns) : UINT64_MAX;
    os_unlock_critical(&lock);
}

void gauges_close(void)
{
    os_lock_critical(&lock, LOCK_GAUGES);
    if (atomic_exchange(&is_open, false))
        os_resident_close(&source);
    gauges_due[0] = gauges_due[1] = UINT64_MAX;
    os_unlock_critical(&lock);
}

static uint64_t interval_ns(uint64_t now_ns, uint64_t cost_ns)
{
    uint64_t interval = (now_ns - start_ns) / READINGS_PER_AGE;
    interval = interval > cost_ns * COST_SHARE ? interval : cost_ns * COST_SHARE;
    interval = interval < MIN_INTERVAL_NS ? MIN_INTERVAL_NS : interval > MAX_INTERVAL_NS ? MAX_INTERVAL_NS : interval;
    uint64_t share = capture.manifest->max_size / SIZE_SHARE;
    uint64_t doublings = image.ring_size ? 0 : written_bytes / (share > MIN_SHARE_BYTES ? share : MIN_SHARE_BYTES);
    return interval << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
}

void gauges_read(allocator_gauges *ask)
{
    if (!is_open || control_is_paused() || os_monotonic_ns() < first_reading_ns)
        return;
    static uint64_t least_cost_ns[2] = {UINT64_MAX, UINT64_MAX};
    struct gauge_reading reading = {os_monotonic_ns(), {0}};
    for (int gauge = 0; gauge < GAUGE_KINDS; gauge++)
        reading.bytes[gauge] = GAUGE_UNKNOWN;
    int saved_errno = errno;
    if (ask)
        ask(reading.bytes);
    errno = saved_errno;
    os_lock_critical(&lock, LOCK_GAUGES);
    if (is_open) {
        struct gauge_note note = {reading, 0};
        os_resident_read(&source, image.pid, &note.reading.bytes[GAUGE_RSS], &note.anonymous_rss);
        uint64_t now_ns = os_monotonic_ns();
        /* A slow reading was probably preempted, so the estimate falls at once but rises slowly. */
        uint64_t *cost = &least_cost_ns[ask != NULL];
        *cost = now_ns - reading.time_ns < *cost ? now_ns - reading.time_ns : *cost + *cost / 8;
        gauges_due[0] = gauges_due[ask != NULL] = timebase_ticks() + timebase_ticks_in(interval_ns(now_ns, *cost));
        struct block_header block = {.kind = BLOCK_GAUGES};
        timebase_read_pair(&block.clock); /* a lasting reading, unlike a thread buffer's */
        ring_append(image.serial, &block, &note, sizeof note);
        written_bytes += sizeof block + sizeof note;
    }
    os_unlock_critical(&lock);
}

void gauges_read_unless_taken(uint64_t due, allocator_gauges *ask)
{
    /* Postpone the next reading first, in case this one never finishes. */
    if (atomic_compare_exchange_strong(&gauges_due[ask != NULL], &due,
                                       timebase_ticks() + timebase_ticks_in(MAX_INTERVAL_NS)))
        gauges_read(ask);
    notes_poll_module_files();
}

/* A program may free large blocks all the time, so beyond a short burst only one release in each interval is read.
 * Very large ones have an allowance of their own, which the others cannot use up. */
bool gauges_before_release(size_t size)
{
    enum { BURST = 8, VERY_LARGE = 32 * LARGE_RELEASE };
    static _Atomic uint64_t spent_until_ns[2];
    if (size < LARGE_RELEASE || !is_open || phase_now() != PHASE_RECORDING || os_in_critical_section())
        return false;
    _Atomic uint64_t *spent = &spent_until_ns[size >= VERY_LARGE];
    uint64_t now_ns = os_monotonic_ns(), until_ns = *spent;
    if (until_ns > now_ns + (uint64_t)BURST * MAX_INTERVAL_NS)
        return false;
    *spent = (until_ns > now_ns ? until_ns : now_ns) + MAX_INTERVAL_NS;
    gauges_read(NULL);
    return true;
}
