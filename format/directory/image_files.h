/* Measures and cuts down the files of an image, for any process of its recording. Whatever is removed is refunded in
 * the manifest. The caller holds the capture's lock, inside a quiet section; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"

struct swept_image {
    struct manifest *manifest;
    int folder, fd;
    const char *name;
    struct image_header header;
};

struct image_sizes {
    uint64_t total;
    uint64_t counted;       /* against the ring's space: all but the lists of live samples */
    uint64_t events;        /* the part of that which is in segments */
    uint64_t oldest_events; /* and in the first of them */
};

enum image_state { IMAGE_UNSOUND, IMAGE_RUNNING, IMAGE_ENDED };

/* Fills in the header, which is zero if it is not sound. */
enum image_state swept_image_read(struct swept_image *image);
struct image_sizes swept_image_measure(const struct swept_image *image);

/* Removes the empty file of a process that was killed as it made it. */
void swept_image_remove_if_abandoned(const struct swept_image *image);

/* These are for an image that has ended. */
void swept_image_note_ended(struct swept_image *image, uint64_t now_ns);
void swept_image_remove_segment(struct swept_image *image);
bool swept_image_drop(const struct swept_image *image);

/* Empties the oldest segment of one that is running, unless it is being read or the process is starting another. */
bool swept_image_empty_segment(struct swept_image *image);
