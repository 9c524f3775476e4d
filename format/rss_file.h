/* The file in which `run` keeps the readings of RSS that it takes from outside. See docs/capture-format.md. */
#pragma once

#include "format/checksum.h"

#define RSS_FILE "rss"
#define RSS_MAGIC "SPALLRSS"

/* Consecutive readings of one image that all gave the same value. The file is a preamble and then these, in no order.
 */
struct rss_record {
    uint64_t image_start_ns; /* with `pid`, as in the image's header */
    uint64_t first_ns, last_ns;
    uint64_t bytes;
    uint32_t pid;
    uint32_t checksum;
};

static inline uint32_t rss_record_checksum(const struct rss_record *record)
{
    return (uint32_t)checksum(record, offsetof(struct rss_record, checksum), 0);
}
