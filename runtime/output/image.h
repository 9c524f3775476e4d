/* The file of this process image: its header, and the blocks appended after it.
 * Any thread; no allocation; signal-safe. All that may block takes one lock inside a critical section.
 * A write that cannot be made stops the recording, and says so once. */
#pragma once

#include <unistd.h>

#include "format/layout.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "os/error.h"
#include "runtime/output/kept_file.h"
#include "settings/settings.h"

struct image_facts {
    _Atomic uint32_t serial; /* changes with each file opened, in a forked child too */
    _Atomic uint32_t pid;
    _Atomic uint32_t stream_count;
    _Atomic bool ticks_are_ns;
    uint32_t ordinal;              /* among the capture's images, from 0 */
    _Atomic uint64_t ticks_per_ns; /* with TICK_RATIO_BITS after the point */
    struct rate rate;              /* of the settings */
    uint64_t ring_size;
    struct kept_file file;
};
enum { TICK_RATIO_BITS = 24 };
extern struct image_facts image OS_HIDDEN;

/* A thread's slot: a view of the file, or else plain memory that image_sync_buffer writes there. */
struct thread_buffer {
    struct block_header *header;
    uint64_t offset; /* 0 once the slot is no longer part of a file */
    uint32_t size;
    bool is_view;
};

/* Makes the file, in the capture that this process has created or joined. */
bool image_open(const struct settings *settings, uint64_t seed, uint32_t flags, struct error *error);
/* Notes how the image ended. Writing may go on. */
void image_note_end(enum image_end kind, int exit_status);
/* Lets go of the file. In a forked child that is the parent's, which is left untouched. */
void image_close(void);

/* Seals and appends a block, unless the file of `serial` is no longer being written. */
bool image_append(uint32_t serial, struct block_header *block, const void *payload, size_t length);
/* The same, to a segment of the ring. */
bool image_append_to(struct kept_file *target, uint32_t serial, struct block_header *block, const void *payload,
                     size_t length);
/* Says which of the ring's segments are whole, and how much of a file is its list of live samples. */
void image_note_ring(uint64_t first, uint64_t last);
void image_note_listed(int ring_file, uint64_t size);
/* Another process may have raised it. */
uint64_t image_first_segment(void);
/* Stops the recording for a failed write, whose cause is in errno. */
void image_give_up(void);

bool image_add_buffer(uint32_t serial, uint32_t size, struct thread_buffer *buffer);
void image_sync_buffer(uint32_t serial, const struct thread_buffer *buffer);

/* These take no lock, and may come before the file is open. */
void image_note_condition(enum image_condition condition);
void image_count_loss(enum loss loss);
void image_count_watched_call(bool is_kept);
/* Call before sampling at this rate. */
void image_note_rate(struct rate rate);

/* False in a vfork child, which has our memory but descriptors and an end of its own. */
static inline bool image_is_own(void)
{
    return (uint32_t)getpid() == image.pid;
}

static inline uint64_t image_ticks(void)
{
    return UNLIKELY(LOAD_RELAXED(image.ticks_are_ns)) ? os_monotonic_ns() : cpu_ticks();
}

/* Safe against death halfway: the pair is then empty. */
void image_read_clock(struct clock_pair *pair);
/* Makes image_ticks_in more exact, given a fresh reading. */
void image_calibrate(const struct clock_pair *now);

/* Good to about 0.1% from the start, and better later. */
static inline uint64_t image_ticks_in(uint64_t nanoseconds)
{
    __extension__ unsigned __int128 ticks = (unsigned __int128)nanoseconds * LOAD_RELAXED(image.ticks_per_ns);
    return ticks >> (64 + TICK_RATIO_BITS) ? UINT64_MAX : (uint64_t)(ticks >> TICK_RATIO_BITS);
}
