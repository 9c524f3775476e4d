/* Writes samples and their frees to the thread's stream, and tracks the samples in between.
 * Any thread, holding its guard while recording, unless stated otherwise; memory from mmap only. */
#pragma once

#include "alloc/live.h"
#include "alloc/sample_copy.h"
#include "alloc/shadow.h"
#include "runtime/output/gauges.h"
#include "runtime/output/ring.h"
#include "runtime/trace/fibers.h"
#include "runtime/trace/nesting.h"

/* Copies a sample, with this thread and the current time as its origin. NULL if there is no memory. */
struct sample_copy *sample_log_copy(struct sample_store *store, const struct thread *thread,
                                    const struct sample_record *sample);

static inline void sample_log_visit_copy(live_sample_visitor *visit, const struct sample_copy *copy)
{
    struct sample_record sample = sample_copy_read(copy);
    /* The thread that made an inherited sample is not in this image, so the first one here stands in for it. */
    struct sample_origin inherited = {copy->origin.ticks, 1, image.pid};
    visit(sample.id <= image.last_inherited_id ? &inherited : &copy->origin, &sample);
}

/* Threads take sample ids in runs, to avoid contention on the counter. */
enum { SAMPLE_ID_RUN = 256 };
extern OS_THREAD_LOCAL uint64_t sample_log_last_id_tls OS_HIDDEN;
#define sample_log_last_id OS_THIS_THREAD(sample_log_last_id_tls)

uint64_t sample_log_next_id(void);

/* Takes the next id, but only if it follows `id`. */
static inline bool sample_log_take_id_after(uint64_t id)
{
    if (UNLIKELY(id != sample_log_last_id || id % SAMPLE_ID_RUN == 0))
        return false;
    sample_log_last_id = id + 1;
    return true;
}

static OS_ALWAYS_INLINE void sample_log_repair_calls(struct thread *thread, const struct cpu_frame *from)
{
    if (thread->top->sp || LOAD_RELAXED(fibers_are_in_use)) {
        struct walk walk;
        walk_start(&walk, *from, &thread->readable);
        nesting_repair(thread, &walk);
    }
}

/* Call first for a new sample. It repairs the thread's open calls, and gives the sample its id. */
void sample_log_prepare(struct thread *thread, struct sample_record *sample, const struct cpu_frame *from);
/* Enters a prepared sample in the live table. A ring relies on this coming before the sample is written. */
void sample_log_track(struct thread *thread, uintptr_t key, const struct sample_record *sample);
struct written_sample {
    uint64_t ticks;
    size_t size;
};
struct written_sample sample_log_write(struct thread *thread, const struct sample_record *sample);
void sample_log_write_free(struct thread *thread, uint64_t id);

/* False if there is no memory. */
bool sample_log_track_token(struct thread *thread, uintptr_t key, uint64_t token);
/* Records the free of a block whose address has been handed out again. */
void sample_log_end_replaced(struct thread *thread, uintptr_t key, uint64_t token);

static inline uint64_t sample_log_take_from_table(uint32_t heap_serial, uintptr_t key)
{
    return live_filter_test(live_filter, key) ? live_take(heap_serial, key) : 0;
}

/* Stops tracking a heap block of the image `serial`, and returns its token, or 0. */
static inline uint64_t sample_log_take(uint32_t serial, const void *block)
{
    uint32_t heap_serial = image_heap_serial(serial);
    uint64_t id = shadow_take(heap_serial, (uintptr_t)block);
    return id ? id : sample_log_take_from_table(heap_serial, (uintptr_t)block);
}

/* The rest take a token from the live table, for the image of `serial`. The recording may have stopped. */

/* Records the free, and before it any reading of the gauges that is due. `ask` may be NULL. */
void sample_log_end(struct thread *thread, uint32_t serial, uint64_t token, allocator_gauges *ask);
void sample_log_put_back(struct thread *thread, uint32_t serial, uintptr_t key, uint64_t token);
