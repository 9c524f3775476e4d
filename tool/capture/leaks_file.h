/* The .leaks file beside an image: the result of the last leak scan of that process. It holds addresses of blocks and
 * names, and nothing of the blocks' contents. */
#pragma once

#include "tool/capture/capture.h"

enum block_state { STATE_REACHABLE, STATE_LOST_DIRECTLY, STATE_LOST_INDIRECTLY, BLOCK_STATES };

/* A step on the way from a holder to a block. The steps form a tree, in which a parent comes before its children. */
struct scan_step {
    uint32_t parent;  /* a holder has its own index here */
    uint32_t state;   /* enum block_state */
    const char *name; /* of the holder, or else of a block's type; interned */
};

struct scanned_block {
    uint64_t key; /* see scanned_block_key */
    uint32_t step;
};

/* One lost block points to another. */
struct lost_link {
    uint64_t from, to; /* keys */
};

struct leak_scan {
    uint64_t time_ns; /* CLOCK_MONOTONIC, within the pause */
    uint64_t pause_ns, scanned_bytes;
    bool is_at_exit;
    bool is_lower_bound; /* free and unsampled memory could not be told from the roots */
    const char *failure; /* interned: why there is no result; or NULL */
    GArray *steps;
    GArray *blocks; /* in order of address */
    GArray *links;
};

/* A pool's first block has the same address as the heap block behind it. */
static inline uint64_t scanned_block_key(uint64_t address, bool is_of_pool)
{
    return address << 1 | is_of_pool;
}

struct leak_scan *leak_scan_new(void);
void leak_scan_free(struct leak_scan *scan);

/* NULL if the process was never scanned. A damaged file gives a scan that has failed. */
struct leak_scan *leaks_file_read(const struct process *process);

/* Replaces the file atomically. On failure errno has the cause. */
bool leaks_file_write(const char *directory_path, const char *image_name, const struct leak_scan *scan);

/* For a snapshot. True if the process has no such file. */
bool leaks_file_copy(const struct process *process, const char *directory_path);
