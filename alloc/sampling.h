/* Takes samples for the recording and for the in-memory profile, and records the frees of sampled blocks.
 * Any thread; memory from mmap only; errno is kept. In a signal handler that interrupted one of our own events,
 * the sample or free is counted as lost. */
#pragma once

#include "alloc/sampler.h"
#include "os/cpu.h"
#include "os/fork_page.h"

struct sampling_gate {
    struct sampler sampler; /* the one that is on; if both are, one that passes nothing */
    uint32_t epoch;
};
extern OS_THREAD_LOCAL struct sampling_gate sampling_gate OS_HIDDEN;

/* The whole cost of an allocation that is not sampled. If it returns false, call sampling_consider. */
static OS_ALWAYS_INLINE bool sampling_skips(size_t size)
{
    return sampling_gate.epoch == LOAD_RELAXED(os_fork_page.epoch) && sampler_passes(&sampling_gate.sampler, size);
}

struct allocation {
    void *block; /* NULL if it failed */
    size_t size;
    const char *type; /* or NULL */
    bool is_custom;
};

/* Call after the allocation. `from` is the frame that asked for it. Returns the block. */
void *sampling_consider(struct allocation allocation, struct cpu_frame from);

/* Call before the block is freed, and only if live_may_hold it. */
void sampling_forget(const void *block, bool is_custom, struct cpu_frame from);

/* A realloc may fail, yet the address may be another thread's the moment it succeeds. So the block's sample is
 * taken out before the call, and afterwards either recorded as freed or put back. */
struct held_sample {
    uint64_t id;
    uint32_t serial;
};
struct held_sample sampling_hold(const void *block, struct cpu_frame from);
void sampling_release(struct held_sample held, const void *block, bool is_freed, struct cpu_frame from);

void sampling_set_task(void *task);
