/* Takes samples for the recording and for the in-memory profile, and records the frees of sampled blocks.
 * Any thread; memory from mmap only; errno is kept. In a signal handler that interrupted the library, the sample or
 * free is counted as lost. */
#pragma once

#include <spall_alloc.h>

#include "alloc/sampler.h"
#include "runtime/output/phase.h"
#include "runtime/trace/thread.h"

struct fast_sampling {
    struct sampler sampler; /* the one that is on; if both are, one that always takes the slow path */
    uint64_t epoch;
    uint64_t bytes_epoch; /* `epoch` if only bytes have to be counted, and otherwise EPOCH_NEVER */
    int64_t calls_left;   /* until this thread next reports to the rate `auto` */
};
extern OS_THREAD_LOCAL struct fast_sampling sampling_fast_path_tls OS_HIDDEN;
#define sampling_fast_path OS_THIS_THREAD(sampling_fast_path_tls)

/* The fast path: all that an unsampled allocation runs. If it returns false, call sampling_consider. */
static OS_ALWAYS_INLINE bool sampling_skips(size_t size)
{
    struct fast_sampling *fast = &sampling_fast_path;
    uint32_t own_part = LOAD_ACQUIRE(os_fork_page.epoch);
    if (own_part & EPOCH_DORMANT)
        return true;
    uint64_t epoch = phase_epoch_with(own_part);
    if (LIKELY(fast->bytes_epoch == epoch))
        return LIKELY(sampler_passes_units(&fast->sampler, size));
    return LIKELY(fast->epoch == epoch) && LIKELY(--fast->calls_left >= 0) &&
           LIKELY(sampler_passes(&fast->sampler, size));
}

struct allocation {
    void *block; /* NULL if it failed */
    size_t size;
    const char *type; /* or NULL */
    bool is_custom;
    spall_pool_t *pool; /* of a custom block, or NULL */
};

void *sampling_consider_at(const struct allocation *allocation, const struct cpu_frame *from);

/* Call after the allocation. `from` is the frame that asked for it. Returns the block. The structures are passed on by
 * address, since copying one that was just written stalls the processor. */
static OS_ALWAYS_INLINE void *sampling_consider(struct allocation allocation, struct cpu_frame from)
{
    return sampling_consider_at(&allocation, &from);
}

/* Call before the block is freed, and only if live_may_hold it. `pool` may be NULL. */
void sampling_forget(const void *block, const struct cpu_frame *from);
void sampling_forget_custom(const spall_pool_t *pool, const void *block, struct cpu_frame from);
void sampling_forget_pool(spall_pool_t *pool, struct cpu_frame from);

/* A realloc may fail, but as soon as it succeeds another thread may get the old address. So the block's sample is
 * removed before the call, and afterwards either recorded as freed or put back. */
struct held_sample {
    uint64_t token;
    uint32_t serial;
};
struct held_sample sampling_hold(const void *block, struct cpu_frame from);
void sampling_release(struct held_sample held, const void *block, bool is_freed, struct cpu_frame from);

void sampling_set_task(void *task);

/* While a thread has an observer, all its allocations take the slow path, and the observer gets each of the program's
 * heap blocks. NULL removes it. */
typedef void allocation_observer(size_t size, const struct cpu_frame *from);
void sampling_set_observer(allocation_observer *observer);

/* Adds the backtrace and the task to a sample. The thread holds its guard. */
void sampling_describe(struct thread *thread, struct sample_record *sample, const struct cpu_frame *from);
