/* Measures and shrinks the files of any image of a recording. The bytes that it removes go back to the shared budget in
 * the manifest. The caller holds the capture directory's lock, inside a critical section; no allocation;
 * signal-safe. */
#pragma once

#include "format/layout.h"

struct image_files {
    struct manifest *manifest;
    int folder, fd;
    const char *name;
    struct image_header header;
};

struct image_sizes {
    uint64_t total;
    uint64_t counted;       /* against the ring's budget: all but the lists of live samples */
    uint64_t events;        /* the part of that which is in segments */
    uint64_t oldest_events; /* the part of that which is in the oldest segment */
};

enum image_state { IMAGE_INVALID, IMAGE_RUNNING, IMAGE_ENDED };

/* Fills in the header, which is zero if it is not valid. */
enum image_state image_files_read(struct image_files *image);
struct image_sizes image_files_measure(const struct image_files *image);

/* Removes the empty file of a process that was killed as it made it. */
void image_files_remove_if_abandoned(const struct image_files *image);

/* These are for an image that has ended. */
void image_files_note_ended(struct image_files *image, uint64_t now_ns);
void image_files_remove_segment(struct image_files *image);
bool image_files_drop(const struct image_files *image);

/* Empties the oldest segment of a running image, unless it is being read or the process is starting another. */
bool image_files_empty_segment(struct image_files *image);
