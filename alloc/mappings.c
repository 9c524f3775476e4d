#include "alloc/mappings.h"

#include <unistd.h>

#include "alloc/sample_log.h"
#include "alloc/sampling.h"
#include "os/critical.h"
#include "os/lock.h"
#include "runtime/output/gauges.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/guard.h"

struct mapping {
    uintptr_t start, end;
    uint64_t sequence;
    struct sample_copy *copy;
    int flags;
};

/* Records are written without the lock, because writing one may make the ring list the mappings. */
static struct os_lock lock;
static struct {
    uint32_t serial;
    struct mapping *entries; /* highest first, which is the order that the kernel hands addresses out in */
    size_t count, capacity;
    struct sample_store store;
} table;
static _Atomic uint64_t last_sequence;

static void lock_table(void)
{
    if (!os_lock_critical(&lock, LOCK_MAPPINGS) || table.serial != image_heap_serial(image.serial)) {
        if (table.serial)
            memset(&table, 0, sizeof table);
        table.serial = image_heap_serial(image.serial);
    }
}

static bool list_live(live_sample_visitor *visit)
{
    lock_table();
    for (size_t i = 0; i < table.count; i++)
        sample_log_visit_copy(visit, table.entries[i].copy);
    os_unlock_critical(&lock);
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

static size_t first_starting_below(uintptr_t address)
{
    size_t low = 0;
    for (size_t high = table.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table.entries[middle].start < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert(const struct thread *thread, struct mapping mapping, const struct sample_record *sample)
{
    if (table.count == table.capacity) {
        size_t capacity = table.capacity ? 2 * table.capacity : CPU_PAGE_SIZE / sizeof mapping;
        struct mapping *moved = os_remap(table.entries, table.capacity * sizeof mapping, capacity * sizeof mapping);
        table.entries = moved ? moved : table.entries;
        table.capacity = moved ? capacity : table.capacity;
    }
    mapping.copy = table.count < table.capacity ? sample_log_copy(&table.store, thread, sample) : NULL;
    if (!mapping.copy) {
        image_count_loss(LOSS_UNTRACKED_SAMPLES);
        return;
    }
    struct mapping *place = table.entries + first_starting_below(mapping.start);
    memmove(place + 1, place, (size_t)(table.entries + table.count++ - place) * sizeof mapping);
    *place = mapping;
}

/* After a partial unmap, each remaining part becomes a new sample with the same backtrace. */
static void keep_part(const struct thread *thread, struct mapping whole, uintptr_t start, uintptr_t end,
                      struct sample_record *part)
{
    *part = sample_copy_read(whole.copy);
    part->id = start < end ? sample_log_next_id() : 0;
    part->size = end - start;
    part->flags |= SAMPLE_CARRIED;
    if (part->id)
        insert(thread, (struct mapping){start, end, whole.sequence, NULL, whole.flags}, part);
}

/* Returns the mapping's flags, or -1 if the range holds no more. */
static int remove_one(struct thread *thread, uintptr_t start, uintptr_t end, uint64_t sequence)
{
    lock_table();
    size_t index = first_starting_below(end);
    while (index < table.count && table.entries[index].end > start && table.entries[index].sequence > sequence)
        index++;
    if (index == table.count || table.entries[index].end <= start) {
        os_unlock_critical(&lock);
        return -1;
    }
    struct mapping whole = table.entries[index];
    memmove(table.entries + index, table.entries + index + 1, (--table.count - index) * sizeof whole);
    struct sample_record parts[2];
    keep_part(thread, whole, whole.start, start, &parts[0]);
    keep_part(thread, whole, end, whole.end, &parts[1]);
    os_unlock_critical(&lock);

    sample_log_write_free(thread, whole.copy->id);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].id)
            sample_log_write(thread, &parts[i]);
    lock_table();
    sample_copy_free(&table.store, whole.copy);
    os_unlock_critical(&lock);
    return whole.flags;
}

static int remove_all(struct thread *thread, uintptr_t start, uintptr_t end, uint64_t sequence)
{
    int first = -1;
    for (int flags; (flags = remove_one(thread, start, end, sequence)) >= 0;)
        first = flags;
    return first;
}

/* Never initialises: the caller may be an allocator, with its locks held. */
static struct thread *begin(struct cpu_frame from)
{
    struct thread *thread = phase_now() == PHASE_RECORDING ? guard_enter_recording(from) : NULL;
    if (thread)
        os_critical_enter();
    return thread;
}

static void finish(struct thread *thread)
{
    gauges_poll(timebase_ticks(), NULL);
    os_critical_leave();
    guard_leave(thread);
}

static uintptr_t end_of(uintptr_t start, size_t size)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    return (start + size + page_size - 1) & ~(page_size - 1);
}

int mappings_remove(uintptr_t start, size_t size, uint64_t sequence, struct cpu_frame from)
{
    struct thread *thread = sequence ? begin(from) : NULL;
    if (!thread)
        return -1;
    int flags = remove_all(thread, start, end_of(start, size), sequence);
    finish(thread);
    return flags;
}

void mappings_add(uintptr_t start, size_t size, int flags, struct cpu_frame from)
{
    struct thread *thread = begin(from);
    if (!thread)
        return;
    uintptr_t end = end_of(start, size);
    remove_all(thread, start, end, UINT64_MAX);
    struct rate rate = control_rate();
    if (!thread->is_paused && !rate_is_zero(rate)) {
        const char *type = flags & MAPPING_RESERVED ? "[mmap, no access]" : flags ? "[mmap, shared]" : "[mmap]";
        struct sample_record sample = {.size = end - start,
                                       .probability = 1,
                                       .type = text_of(type),
                                       .flags = SAMPLE_MAPPING | (flags & MAPPING_RESERVED ? SAMPLE_RESERVED : 0)};
        sampling_describe(thread, &sample, &from);
        sample_log_prepare(thread, &sample, &from);
        ring_set_lister(LIVE_MAPPINGS, list_live);
        lock_table();
        insert(thread, (struct mapping){start, end, ++last_sequence, NULL, flags}, &sample);
        os_unlock_critical(&lock);
        sample_log_write(thread, &sample);
    }
    finish(thread);
}
