/* Copies of live samples. Those with the same backtrace, type and pool share one copy of them.
 * The caller serialises; memory from mmap only; signal-safe. */
#pragma once

#include "alloc/slab.h"
#include "format/record.h"

/* Zero is an empty store. */
struct sample_store {
    struct slab slab;
    struct shared_part **buckets;
    size_t bucket_count, part_count;
};

struct sample_copy {
    struct sample_origin origin;
    uint64_t id, address, size, task;
    double probability;
    struct shared_part *shared;
    uint32_t flags;
};

/* NULL if there is no memory. */
struct sample_copy *sample_copy_new(struct sample_store *store, struct sample_origin origin,
                                    const struct sample_record *sample);
void sample_copy_free(struct sample_store *store, struct sample_copy *copy);

/* Valid as long as the copy is, and needs no serialising. */
struct sample_record sample_copy_read(const struct sample_copy *copy);
