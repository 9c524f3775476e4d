/* The current process image, which lasts from a fork or exec to the next exec or exit, and the counters in the header
 * of its file. Any thread; no allocation; no lock; signal-safe. Only image_file.c changes `image` itself. */
#pragma once

#include "format/layout.h"
#include "os/compiler.h"
#include "os/process.h"
#include "settings/settings.h"

struct image {
    _Atomic uint32_t serial; /* counts the image files that this process and its forked ancestors have opened */
    uint32_t parent_serial;  /* the one that was open at the fork, or 0 */
    uint32_t first_serial;   /* of the image that opened the recording, in this process or a forked ancestor */
    uint32_t forked_from_pid;
    _Atomic uint32_t pid;
    _Atomic uint32_t stream_count, grown_buffers;
    uint32_t ordinal; /* among the capture's images, from 0 */
    struct rate rate; /* from the settings */
    uint64_t ring_size;
    uint64_t start_ns;
    uint64_t last_inherited_id;          /* samples up to this one were taken before the fork */
    uint64_t last_old_id;                /* samples up to this one belong to an earlier recording */
    struct image_header *_Atomic header; /* never NULL */
    _Atomic uint64_t sample_ids;         /* how many have been handed out */
};
extern struct image image OS_HIDDEN;

/* For image_file.c: fills in the header of a new file. */
void image_describe(struct image_header *page, const struct settings *settings, uint64_t seed, uint32_t flags);
/* For image_file.c: stops using the file's header, and returns it. */
struct image_header *image_release_header(void);

/* These may be called before the file is open. */
void image_note_condition(enum image_condition condition);
/* Between recordings: these were about the last one, and not about the process. */
void image_forget_conditions(uint32_t conditions);
bool image_has_condition(enum image_condition condition);
void image_count_loss(enum loss loss);
void image_count_watched_call(bool is_kept);
/* Call before sampling at this rate. */
void image_note_rate(struct rate rate);

/* The oldest segment of the ring. Another process may raise it. */
uint64_t image_first_segment(void);

/* False in a vfork child, which shares our memory but has its own descriptors and its own exit. */
static inline bool image_is_own(void)
{
    return os_process_id() == image.pid;
}

/* The serial under which the image `serial` keeps its live blocks. A forked child keeps its parent's blocks, so that it
 * can record their frees. */
static inline uint32_t image_heap_serial(uint32_t serial)
{
    uint32_t first = __atomic_load_n(&image.first_serial, __ATOMIC_RELAXED);
    return serial < first ? serial : first;
}

/* Whether this is a forked child of the image `serial`. A child that forks again before it records anything passes its
 * parent's open calls on, so earlier ancestors count too. */
static inline bool image_is_forked_from(uint32_t serial)
{
    return serial <= image.parent_serial;
}
