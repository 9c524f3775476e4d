/* Remembers which live samples belong to which pool, so that a pool can be released whole.
 * Any thread, holding its guard; memory from mmap only. */
#pragma once

#include <spall_alloc.h>

#include "runtime/trace/thread.h"

/* As sample_log_track. */
void pools_track(struct thread *thread, spall_pool_t *pool, const void *block, const struct sample_record *sample);

/* The key that a block has if it was sampled, or 0. */
uintptr_t pools_key(const spall_pool_t *pool, const void *block);

void pools_release(struct thread *thread, spall_pool_t *pool);
