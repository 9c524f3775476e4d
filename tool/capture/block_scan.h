/* Finds the sound blocks of one file. */
#pragma once

#include "tool/capture/image_index.h"

struct block_scan {
    int fd;
    uint32_t file;
    uint64_t size;
    uint64_t committed_size; /* past this lies a write that death cut short, whose records are still in their slot */
    bool calls_may_rewind;
    bool skips_live_samples;
};

/* Adds those from `offset` on to the index, and returns where the last of them ends. */
uint64_t block_scan_run(const struct block_scan *scan, struct image_index *index, uint64_t offset);

bool block_read_payload(int fd, const struct block_entry *block, uint8_t *payload);
/* The same, into memory of the block's own, with a zero after it. */
bool block_load_payload(int fd, struct block_entry *block);
