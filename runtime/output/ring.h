/* Under --ring, chunks, readings and launches go to a run of segments, of which only the last three are kept. Each
 * segment but the first starts with the samples that were live then, so a reader can start at any of them. Any thread;
 * no allocation; signal-safe. */
#pragma once

#include "format/record.h"
#include "os/error.h"
#include "runtime/output/image_file.h"

/* Called when an image is opened and closed. They do nothing without --ring. */
bool ring_open(struct error *error);
void ring_close(void);

/* Waits until the ring has no temporary descriptor open, which the child would inherit. Call it in a critical section,
 * after incrementing forks_under_way. */
void ring_before_fork(void);

/* Appends to the current segment, or to the image's file if there is no ring. */
bool ring_append(uint32_t serial, struct block_header *block, const void *payload, size_t length);

/* Whether the .image file can grow by this much within the ring's budget. */
bool ring_can_spare(uint64_t bytes);

typedef void live_sample_visitor(const struct sample_origin *origin, const struct sample_record *sample);

/* Visits every live sample in one table, or returns false if it cannot now. It is called in a critical section, from
 * inside any write of a chunk. */
typedef bool live_sample_lister(live_sample_visitor *visit);

enum live_table { LIVE_BLOCKS, LIVE_MAPPINGS, LIVE_TABLES };
void ring_set_lister(enum live_table table, live_sample_lister *list);
