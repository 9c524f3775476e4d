/* Finds the valid blocks of an image file, which may be truncated, damaged or still growing. */
#pragma once

#include <glib.h>

#include "format/checksum.h"

struct block_entry {
    struct block_header header;
    uint64_t offset; /* of the header */
    uint32_t file;   /* 0 for the image file, or 1 + the number of a ring file */
    /* For a chunk, usually NULL: it is read and checked on demand. For a thread buffer, a copy of its records. */
    uint8_t *payload;
    uint64_t buffer_checksum; /* of a thread buffer, which has no checksum in the file */
};

struct image_index {
    enum preamble_status status; /* unless it is valid, `header` is zero except for the version */
    struct image_header header;
    GArray *blocks; /* of struct block_entry, in file order */
    uint64_t file_size, ring_files_size;
    uint64_t valid_size; /* where the last valid block ends */
    uint64_t damaged_bytes;
    uint64_t mutable_checksum; /* of all the bytes that no checksum in the file covers */
    int fds[1 + RING_FILES];   /* -1 until needed */
    uint32_t held_files;       /* a bit for each file kept open, since it may be replaced or removed */
    bool is_in_use;
    bool is_dropped; /* the ring dropped the image while it was being read */
};

/* `fd` is the open file `name` in `directory_fd`. `is_live` says whether any process may still be writing to the
 * capture. */
void image_index_read(struct image_index *index, int directory_fd, const char *name, int fd, bool is_live,
                      bool is_from_windows);
void image_index_clear(struct image_index *index);

/* `payload` has room for the block's length. */
bool image_index_read_chunk(struct image_index *index, int directory_fd, const char *name,
                            const struct block_entry *chunk, uint8_t *payload);
/* Closes the files that reading chunks has opened. */
void image_index_close_files(struct image_index *index);
