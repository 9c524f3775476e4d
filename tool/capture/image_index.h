/* Finds the sound blocks of an image file, which may be cut short, damaged or still growing. For the command only. */
#pragma once

#include <glib.h>

#include "format/checksum.h"

struct block_entry {
    struct block_header header;
    uint64_t offset; /* of the header */
    uint32_t file;   /* 0 for the image's own, and otherwise 1 + which of the ring's */
    /* A chunk's is mostly read and checked when it is needed, so this is NULL. A slot's is a snapshot. */
    uint8_t *payload;
    uint64_t buffer_checksum; /* of a slot's header and records, which have none of their own */
};

struct image_index {
    enum preamble_status verdict; /* unless it is sound, `header` is zero but for the version */
    struct image_header header;
    GArray *blocks; /* of struct block_entry, in file order */
    uint64_t file_size, ring_files_size;
    uint64_t valid_size; /* where the last sound block ends */
    uint64_t damaged_bytes;
    uint64_t loose_checksum; /* of all the bytes that no checksum in the file covers */
    int fds[1 + RING_FILES]; /* -1 until needed */
    uint32_t held_files;     /* a bit for each that stays open, since it may be replaced or removed */
    bool is_in_use;
    bool is_dropped; /* by the ring, as it was being read */
};

/* `fd` is the file `name` in `folder`. `is_live` says whether any process may still be writing to the capture. */
void image_index_read(struct image_index *index, int folder, const char *name, int fd, bool is_live);
void image_index_clear(struct image_index *index);

/* `payload` has room for the block's length. */
bool image_index_read_chunk(struct image_index *index, int folder, const char *name, const struct block_entry *chunk,
                            uint8_t *payload);
/* Closes the files that reading chunks has opened. */
void image_index_rest(struct image_index *index);
