/* Finds the valid blocks of one file. */
#pragma once

#include "tool/capture/image_index.h"

struct block_scan {
    int fd;
    uint32_t file;
    uint64_t size;
    uint64_t committed_size; /* later bytes are an interrupted write, still in its thread buffer */
    bool calls_may_rewind;
    bool skips_live_samples;
};

/* Adds the blocks from `offset` on to the index, and returns where the last valid one ends. */
uint64_t block_scan_run(const struct block_scan *scan, struct image_index *index, uint64_t offset);

bool block_read_payload(int fd, const struct block_entry *block, uint8_t *payload);
/* The same, into a new `block->payload`, which ends with a zero byte. */
bool block_load_payload(int fd, struct block_entry *block);
