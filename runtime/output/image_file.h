/* The file of this process image: its header, the thread buffers, and the blocks that are appended to it.
 * Any thread; no allocation; signal-safe. Each function takes the image's lock, in a critical section.
 * A write that fails stops the recording, with one message. */
#pragma once

#include "os/error.h"
#include "runtime/output/capture_file.h"
#include "runtime/output/image.h"

/* Where a thread writes its records: a shared mapping of the file, or else plain memory that image_file_sync_buffer
 * copies there. */
struct thread_buffer {
    struct block_header *header;
    uint64_t offset; /* in the file; 0 once the buffer is detached from it */
    uint32_t size;
    bool is_view;
};

/* Only its name and size may be read by others. */
extern struct capture_file image_file OS_HIDDEN;

/* Creates the file, in the capture that this process has created or joined. */
bool image_file_open(const struct settings *settings, uint64_t seed, uint32_t flags, struct error *error);
/* Records how the image ended. Writing may continue. */
void image_file_note_end(enum image_end kind, int exit_status);
/* In a forked child this closes the parent's file, and leaves it untouched. */
void image_file_close(void);
/* Stops the recording after a failed write, whose cause is in errno. */
void image_file_fail(void);

/* Checksums and appends a block. False if the image `serial` is no longer being written. */
bool image_file_append(uint32_t serial, struct block_header *block, const void *payload, size_t length);
/* The same, to a segment of the ring. */
bool image_file_append_to(struct capture_file *target, uint32_t serial, struct block_header *block, const void *payload,
                          size_t length);

/* How much of a buffer of `size` bytes its next chunk should fill. At least half; takes no lock. */
uint32_t image_file_plan_chunk(uint32_t size);

/* Records which of the ring's segments are complete. */
void image_file_note_ring(uint64_t first, uint64_t last);
/* Records how many bytes of a ring file are its list of live samples. */
void image_file_note_listed(int ring_file, uint64_t size);

bool image_file_add_buffer(uint32_t serial, uint32_t size, struct thread_buffer *buffer);
void image_file_sync_buffer(uint32_t serial, const struct thread_buffer *buffer);
