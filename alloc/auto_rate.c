#include "alloc/auto_rate.h"

#include "alloc/live.h"
#include "runtime/output/capture.h"
#include "runtime/output/image.h"
#include "runtime/output/phase.h"
#include "runtime/output/timebase.h"
#include "settings/quantity.h"

enum {
    /* The first samples are always taken. A count, so that the speed of the machine cannot change a small recording. */
    FREE_SAMPLES = 12000,
    /* Once a recording's processes have had this many between them, a new one gets few, as it may be one of very many.
     */
    FREE_SAMPLES_PER_RECORDING = 20 * FREE_SAMPLES,
    LATE_FREE_SAMPLES = 256,
    /* Estimated cost of a sample and its free, with cold caches. Measuring it would include every preemption. */
    SAMPLE_NS = 500,
    FRAME_NS = 16,
    /* A thread's first sample also sets up its state and its buffer. */
    NEW_THREAD_NS = 15000,
    BUDGET_SHARE = 100,
    MAX_CREDIT_NS = 2000000,
    WINDOW_NS = 10000000,
    /* A window ends early once it has cost twice its budget. */
    MAX_WINDOW_COST_NS = 2 * WINDOW_NS / BUDGET_SHARE,
    /* Each live sample costs memory. Past this many the rate gets coarser, and at twice as many it is the coarsest. */
    MANY_LIVE_SAMPLES = 32 << 10,
    FINEST_BYTES = 64,
    COARSEST_BYTES = (int)AUTO_RATE_BYTES,
    /* The samples' room in the capture has this many parts. After the first few, each halves the rate. */
    ROOM_PARTS = 32,
    FREE_ROOM_PARTS = 4,
    MAX_HALVINGS = 25,
    /* A thread's records end in a chunk of their own. */
    NEW_THREAD_BYTES = sizeof(struct block_header),
    FREE_RECORD_BYTES = 5,
};

/* Integer arithmetic only, which leaves the program's floating-point state alone. */
static _Atomic uint32_t mean_bytes; /* 0 for every allocation */
static struct {
    _Alignas(64) _Atomic uint64_t start_ticks;
    _Atomic uint64_t calls, samples, cost_ns, bytes, record_bytes;
    _Atomic uint64_t credit_ns, samples_so_far;
    _Atomic uint32_t serial;
} window;

struct rate auto_rate_now(void)
{
    uint32_t mean = LOAD_RELAXED(window.serial) == LOAD_RELAXED(image.serial) ? LOAD_RELAXED(mean_bytes) : 0;
    return mean ? (struct rate){.kind = RATE_BY_BYTES, .value = mean}
                : (struct rate){.kind = RATE_BY_CALLS, .value = 1};
}

static uint64_t within(uint64_t value, uint64_t least, uint64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static bool is_free(uint64_t samples)
{
    if (window.samples_so_far >= FREE_SAMPLES)
        return false;
    bool is_late = atomic_fetch_add(&capture.manifest->free_samples, samples) >= FREE_SAMPLES_PER_RECORDING;
    window.samples_so_far += samples;
    return window.samples_so_far < (is_late ? LATE_FREE_SAMPLES : FREE_SAMPLES);
}

static uint32_t choose_mean(uint64_t mean, uint64_t elapsed_ns)
{
    uint64_t calls = atomic_exchange(&window.calls, 0);
    uint64_t samples = atomic_exchange(&window.samples, 0);
    uint64_t cost = atomic_exchange(&window.cost_ns, 0);
    uint64_t bytes = atomic_exchange(&window.bytes, 0);
    uint64_t allowed = elapsed_ns / BUDGET_SHARE + 1;
    uint64_t earned = window.credit_ns + allowed;
    uint64_t sample_cost = samples ? cost / samples + 1 : 2 * (uint64_t)SAMPLE_NS;
    window.credit_ns = within(earned > cost ? earned - cost : 0, 0, MAX_CREDIT_NS);
    if (is_free(samples) || calls * sample_cost < allowed || (!mean && earned > cost))
        return 0;
    /* Aim under the budget: the credit that this saves lets a later burst be recorded in full. */
    uint64_t target = allowed * 3 / 4 + 1;
    if (!mean)
        return (uint32_t)within(bytes / (target / sample_cost + 1), FINEST_BYTES, COARSEST_BYTES);
    if (cost > target / 2 && cost < allowed)
        return (uint32_t)mean;
    return (uint32_t)within(within(mean * cost / target, mean / 8, mean * 64), FINEST_BYTES, COARSEST_BYTES);
}

/* The finest mean that the capture has room for, or 0. Each part of the room lasts twice as long as the one before,
 * whatever the load and the number of processes. Room that calls take is simply not the samples'. */
static uint32_t finest_mean_that_fits(void)
{
    struct manifest *manifest = capture.manifest;
    uint64_t added = atomic_exchange(&window.record_bytes, 0);
    uint64_t taken = atomic_fetch_add(&manifest->auto_bytes, added) + added;
    uint64_t left = manifest->max_size - within(manifest->bytes_used, 0, manifest->max_size);
    uint64_t parts = taken / (taken / ROOM_PARTS + left / ROOM_PARTS + 1);
    if (image.ring_size || parts < FREE_ROOM_PARTS)
        return 0;
    return (uint32_t)FINEST_BYTES << within(parts - FREE_ROOM_PARTS, 0, MAX_HALVINGS);
}

void auto_rate_take_report(struct auto_rate_report report)
{
    uint64_t now = timebase_ticks();
    if (UNLIKELY(LOAD_RELAXED(window.serial) != LOAD_RELAXED(image.serial))) {
        window.calls = window.samples = window.cost_ns = window.bytes = window.credit_ns = window.samples_so_far = 0;
        window.record_bytes = 0;
        mean_bytes = 0;
        window.start_ticks = now;
        window.serial = image.serial;
    }
    window.calls += report.calls;
    if (report.samples) {
        window.samples += report.samples;
        window.cost_ns += (uint64_t)report.samples * SAMPLE_NS + report.frames * FRAME_NS +
                          (uint64_t)report.new_threads * NEW_THREAD_NS;
        window.bytes += report.bytes;
        window.record_bytes += report.record_bytes + (uint64_t)report.samples * FREE_RECORD_BYTES +
                               (uint64_t)report.new_threads * NEW_THREAD_BYTES;
    }
    uint64_t start = LOAD_RELAXED(window.start_ticks);
    bool is_over = now >= start + timebase_ticks_in(WINDOW_NS) || LOAD_RELAXED(window.cost_ns) > MAX_WINDOW_COST_NS;
    if (!is_over || now <= start || !atomic_compare_exchange_strong(&window.start_ticks, &start, now))
        return;
    uint64_t ticks_per_us = timebase_ticks_in(1000000) / 1000 + 1;
    uint32_t mean = choose_mean(mean_bytes, (now - start) / ticks_per_us * 1000);
    uint64_t excess =
        within(live_count(image_heap_serial(image.serial)), MANY_LIVE_SAMPLES, 2 * (uint64_t)MANY_LIVE_SAMPLES) -
        MANY_LIVE_SAMPLES;
    if (excess >= MANY_LIVE_SAMPLES / FINEST_BYTES)
        mean = (uint32_t)within(mean, excess * COARSEST_BYTES / MANY_LIVE_SAMPLES, COARSEST_BYTES);
    uint32_t finest = finest_mean_that_fits();
    if (finest > mean) {
        mean = finest;
        image_note_condition(CONDITION_THINNED_TO_FIT);
    }
    if (atomic_exchange(&mean_bytes, mean) != mean)
        phase_next_epoch();
}
