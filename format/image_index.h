/* Finds the sound blocks of an image file, which may be cut short, damaged or still growing. For the command only. */
#pragma once

#include <glib.h>

#include "format/checksum.h"

struct block_entry {
    struct block_header header;
    uint64_t offset; /* of the header */
    /* A chunk's is read and checked when it is needed, so this is NULL. A slot's is a snapshot. */
    uint8_t *payload;
    uint64_t slot_checksum; /* of a slot's header and records, which have none of their own */
};

struct image_index {
    enum preamble_verdict verdict; /* unless it is sound, `header` is zero but for the version */
    struct image_header header;
    GArray *blocks; /* of struct block_entry, in file order */
    uint64_t file_size;
    uint64_t damaged_bytes;
    uint64_t loose_checksum; /* of all the bytes that no checksum in the file covers */
};

void image_index_read(struct image_index *index, int fd);
void image_index_clear(struct image_index *index);

/* `payload` has room for the block's length. */
bool image_index_read_chunk(int fd, const struct block_entry *chunk, uint8_t *payload);
