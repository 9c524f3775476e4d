/* Detects damage in a capture. Any thread; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"

/* Fast, and no defence against forgery. Chain calls through `seed`. */
uint64_t checksum(const void *data, size_t size, uint64_t seed);

/* `preamble` starts a structure of `fixed_size` bytes, whose other fields are final. */
void preamble_seal(struct file_preamble *preamble, const char *magic, size_t fixed_size);
/* The same, for a file that is added to a capture of an earlier version. */
void preamble_seal_as(struct file_preamble *preamble, const char *magic, size_t fixed_size, uint32_t version);

enum preamble_status { PREAMBLE_VALID, PREAMBLE_DAMAGED, PREAMBLE_NEWER, PREAMBLE_FOREIGN };
enum preamble_status preamble_check(const struct file_preamble *preamble, const char *magic, size_t fixed_size);

/* Fills in the magic, the sizes and the checksums. The other fields are final. */
void block_seal(struct block_header *block, const void *payload, size_t length);
/* Makes a sealed block longer, by a multiple of BLOCK_ALIGNMENT. */
void block_pad(struct block_header *block, uint32_t bytes);
bool block_header_is_valid(const struct block_header *block);
bool block_payload_is_valid(const struct block_header *block, const void *payload);
