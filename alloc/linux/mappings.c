#include "alloc/linux/mappings.h"

#include <unistd.h>

#include "alloc/linux/range_list.h"
#include "alloc/sample_log.h"
#include "alloc/sampling.h"
#include "os/critical.h"
#include "os/lock.h"
#include "os/process.h"
#include "runtime/output/gauges.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/guard.h"

/* Records are written without the lock, because writing one may make the ring list the mappings. */
static struct os_lock lock;
static struct {
    uint32_t serial;
    struct range_list ranges;
    struct sample_store store;
} table;
static _Atomic uint64_t last_sequence;
static _Atomic bool has_missed_any;

/* A critical section costs as much as the mmap itself, so a process with one thread relies on that thread's guard.
 * With more, the lock's holder must block signals: a garbage collector could stop it with one, and then call mmap. */
static void lock_table(void)
{
    bool is_intact = !os_in_critical_section() || os_lock(&lock, LOCK_MAPPINGS);
    uint32_t serial = image_heap_serial(image.serial);
    if (!is_intact || table.serial != serial) {
        if (table.serial) {
            has_missed_any = true;
            memset(&table, 0, sizeof table);
        }
        table.serial = serial;
    }
}

static void unlock_table(void)
{
    if (os_in_critical_section())
        os_unlock(&lock);
}

static bool list_live(live_sample_visitor *visit)
{
    lock_table();
    for (const struct range_node *node = table.ranges.first[0]; node; node = node->next[0])
        sample_log_visit_copy(visit, node->range.copy);
    unlock_table();
    return true;
}

uint64_t mappings_sequence(void)
{
    return last_sequence;
}

void mappings_before_unmap(void)
{
    if (phase_now() == PHASE_RECORDING && !os_in_critical_section())
        gauges_poll(timebase_ticks(), NULL);
}

static void insert(const struct thread *thread, struct range range, const struct sample_record *sample)
{
    struct range_cursor cursor;
    range_list_seek(&table.ranges, range.start, &cursor);
    range.copy = sample_log_copy(&table.store, thread, sample);
    if (range.copy && range_list_insert(&table.ranges, &table.store.slab, &cursor, range))
        return;
    if (range.copy)
        sample_copy_free(&table.store, range.copy);
    image_count_loss(LOSS_UNTRACKED_SAMPLES);
}

/* After a partial unmap, each remaining part becomes a new sample with the same backtrace. */
static void keep_part(const struct thread *thread, struct range whole, uintptr_t start, uintptr_t end,
                      struct sample_record *part)
{
    part->id = 0;
    if (start >= end)
        return;
    *part = sample_copy_read(whole.copy);
    part->id = sample_log_next_id();
    part->address = start;
    part->size = end - start;
    part->flags |= SAMPLE_CARRIED;
    insert(thread, (struct range){start, end, whole.sequence, NULL, whole.flags}, part);
}

/* Removes the lowest mapping in the range, and returns where to go on from. */
static uintptr_t remove_one(struct thread *thread, uintptr_t start, uintptr_t end, uint64_t sequence)
{
    lock_table();
    struct range_cursor cursor;
    const struct range_node *node = range_list_seek(&table.ranges, start, &cursor);
    if (!node || node->range.start >= end || node->range.sequence > sequence) {
        uintptr_t next = node ? node->range.end : end;
        unlock_table();
        return next;
    }
    struct range whole = node->range;
    range_list_remove(&table.store.slab, &cursor);
    struct sample_record parts[2];
    keep_part(thread, whole, whole.start, start, &parts[0]);
    keep_part(thread, whole, end, whole.end, &parts[1]);
    unlock_table();

    sample_log_write_free(thread, whole.copy->id);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].id)
            sample_log_write(thread, &parts[i]);
    lock_table();
    sample_copy_free(&table.store, whole.copy);
    unlock_table();
    return whole.end;
}

static void remove_all(struct thread *thread, uintptr_t start, uintptr_t end, uint64_t sequence)
{
    while (start < end)
        start = remove_one(thread, start, end, sequence);
}

/* Never initialises: the caller may be an allocator, with its locks held. */
static struct thread *begin(struct cpu_frame from)
{
    struct thread *thread = phase_now() == PHASE_RECORDING ? guard_enter_recording(from) : NULL;
    if (thread && !os_is_single_threaded())
        os_critical_enter();
    return thread;
}

static void finish(struct thread *thread)
{
    gauges_poll(timebase_ticks(), NULL);
    if (os_in_critical_section())
        os_critical_leave();
    guard_leave(thread);
}

static uintptr_t end_of(uintptr_t start, size_t size)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    return (start + size + page_size - 1) & ~(page_size - 1);
}

static bool is_wanted(const struct thread *thread)
{
    return thread && !thread->is_paused && !rate_is_zero(control_rate());
}

int mappings_flags_at(uintptr_t address, struct cpu_frame from)
{
    struct thread *thread = begin(from);
    if (!thread)
        return MAPPING_NONE;
    lock_table();
    struct range_cursor cursor;
    const struct range_node *node = range_list_seek(&table.ranges, address, &cursor);
    int flags = has_missed_any && is_wanted(thread) ? MAPPING_UNKNOWN : MAPPING_NONE;
    if (node && node->range.start <= address)
        flags = node->range.flags;
    unlock_table();
    finish(thread);
    return flags;
}

void mappings_remove(uintptr_t start, size_t size, uint64_t sequence, struct cpu_frame from)
{
    struct thread *thread = sequence ? begin(from) : NULL;
    if (thread) {
        remove_all(thread, start, end_of(start, size), sequence);
        finish(thread);
    }
}

static void record(struct thread *thread, struct range range, struct cpu_frame from)
{
    bool is_reserved = range.flags & MAPPING_RESERVED;
    struct sample_record sample = {
        .address = range.start,
        .size = range.end - range.start,
        .probability = 1,
        .type = text_of(is_reserved   ? "[mmap, no access]"
                        : range.flags ? "[mmap, shared]"
                                      : "[mmap]"),
        .flags = SAMPLE_MAPPING | (is_reserved ? SAMPLE_RESERVED : 0),
    };
    sampling_describe(thread, &sample, &from);
    sample_log_prepare(thread, &sample, &from);
    ring_set_lister(LIVE_MAPPINGS, list_live);
    lock_table();
    range.sequence = ++last_sequence;
    insert(thread, range, &sample);
    unlock_table();
    sample_log_write(thread, &sample);
}

void mappings_add(uintptr_t start, size_t size, int flags, struct cpu_frame from)
{
    struct thread *thread = begin(from);
    bool is_recorded = is_wanted(thread);
    if (!is_recorded && !LOAD_RELAXED(has_missed_any))
        has_missed_any = true;
    if (!thread)
        return;
    uintptr_t end = end_of(start, size);
    remove_all(thread, start, end, UINT64_MAX);
    if (is_recorded)
        record(thread, (struct range){start, end, 0, NULL, flags}, from);
    finish(thread);
}
