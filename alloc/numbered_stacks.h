/* The fast paths at rate 1, where every allocation and free is recorded. The first sample of a stack in a chunk gives
 * it a number, and later ones are short records with no backtrace. Their ids are kept in the shadow memory.
 * For untagged heap blocks, without a ring. Any thread; memory from mmap only; signal-safe unless `ask` is called. */
#pragma once

#include "runtime/output/gauges.h"
#include "runtime/trace/thread.h"

/* Tracks and writes a prepared sample, and numbers its stack if it can. Returns its time. Needs the guard. */
uint64_t numbered_stacks_write(struct thread *thread, struct sample_record *sample, const struct cpu_frame *from);

/* These take the guard. They return false, having recorded nothing, if the slow path is needed. */
bool numbered_stacks_allocate(struct block_extent block, uint64_t task, const struct cpu_frame *from,
                              allocator_gauges *ask);
bool numbered_stacks_free(const void *block, allocator_gauges *ask);
