/* Writes samples and their frees to the thread's stream, and tracks the samples in between.
 * Any thread, holding its guard while recording, unless stated otherwise; memory from mmap only. */
#pragma once

#include "alloc/sample_copy.h"
#include "runtime/output/gauges.h"
#include "runtime/output/ring.h"
#include "runtime/trace/thread.h"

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

uint64_t sample_log_next_id(void);

/* Call first for a new sample. It repairs the thread's open calls, and gives the sample its id. */
void sample_log_prepare(struct thread *thread, struct sample_record *sample, const struct cpu_frame *from);
/* Enters a prepared sample in the live table. A ring relies on this coming before the sample is written. */
void sample_log_track(struct thread *thread, uintptr_t key, const struct sample_record *sample);
/* Returns the record's time. */
uint64_t sample_log_write(struct thread *thread, const struct sample_record *sample);
void sample_log_write_free(struct thread *thread, uint64_t id);

/* The rest take a token from the live table, for the image of `serial`. The recording may have stopped. */

/* Records the free, and before it any reading of the gauges that is due. `ask` may be NULL. */
void sample_log_end(struct thread *thread, uint32_t serial, uint64_t token, allocator_gauges *ask);
void sample_log_put_back(struct thread *thread, uint32_t serial, uintptr_t key, uint64_t token);
