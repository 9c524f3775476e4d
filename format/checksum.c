#include "format/checksum.h"

#include <string.h>

enum { LANES = 4, STRIDE = LANES * sizeof(uint64_t) };

/* A bijection in each argument, so a change within one word always reaches the result. */
static inline uint64_t absorb(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state << 29 | state >> 35;
}

static inline uint64_t word_at(const uint8_t *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

/* With zeros past `size` bytes. Not by calling memcpy, which the program may have replaced with a traced one. */
static inline uint64_t padded_word_at(const uint8_t *bytes, size_t index, size_t size)
{
    uint64_t word = 0;
    if ((index + 1) * sizeof word <= size)
        return word_at(bytes, index);
    for (size_t i = index * sizeof word; i < size; i++)
        word |= (uint64_t)bytes[i] << i % sizeof word * 8;
    return word;
}

uint64_t checksum(const void *data, size_t size, uint64_t seed)
{
    const uint8_t *bytes = data;
    uint64_t lanes[LANES] = {1, 2, 3, 4};
    size_t left = size;
    for (; left >= STRIDE; left -= STRIDE, bytes += STRIDE) {
        lanes[0] = absorb(lanes[0], word_at(bytes, 0));
        lanes[1] = absorb(lanes[1], word_at(bytes, 1));
        lanes[2] = absorb(lanes[2], word_at(bytes, 2));
        lanes[3] = absorb(lanes[3], word_at(bytes, 3));
    }
    uint64_t sum = absorb(seed, size);
    for (size_t lane = 0; lane < LANES; lane++)
        sum = absorb(sum, absorb(lanes[lane], padded_word_at(bytes, lane, left)));
    return sum;
}

static uint32_t short_checksum(const void *data, size_t size)
{
    uint64_t sum = checksum(data, size, 0);
    return (uint32_t)(sum ^ sum >> 32);
}

/* The checksum that the structure would have with a valid preamble of `version`. */
static uint64_t fixed_part_checksum(const struct file_preamble *preamble, const char *magic, size_t fixed_size,
                                    uint32_t version)
{
    struct file_preamble valid = {.version = version, .fixed_size = (uint32_t)fixed_size};
    memcpy(valid.magic, magic, sizeof valid.magic);
    return checksum(preamble + 1, fixed_size - sizeof valid, checksum(&valid, sizeof valid, 0));
}

void preamble_seal_as(struct file_preamble *preamble, const char *magic, size_t fixed_size, uint32_t version)
{
    memcpy(preamble->magic, magic, sizeof preamble->magic);
    preamble->version = version;
    preamble->fixed_size = (uint32_t)fixed_size;
    preamble->checksum = fixed_part_checksum(preamble, magic, fixed_size, version);
}

void preamble_seal(struct file_preamble *preamble, const char *magic, size_t fixed_size)
{
    preamble_seal_as(preamble, magic, fixed_size, CAPTURE_VERSION);
}

enum preamble_status preamble_check(const struct file_preamble *preamble, const char *magic, size_t fixed_size)
{
    /* The checksum tells which version wrote it, so a damaged version field is not taken for a newer one. */
    uint32_t version = CAPTURE_VERSION;
    while (version > 0 && preamble->checksum != fixed_part_checksum(preamble, magic, fixed_size, version))
        version--;
    bool sum_holds = version > 0;
    if (memcmp(preamble->magic, magic, sizeof preamble->magic) != 0)
        return sum_holds ? PREAMBLE_DAMAGED : PREAMBLE_FOREIGN;
    if (preamble->version > CAPTURE_VERSION && !sum_holds)
        return PREAMBLE_NEWER;
    bool is_valid = sum_holds && preamble->version == version && preamble->fixed_size == fixed_size;
    return is_valid ? PREAMBLE_VALID : PREAMBLE_DAMAGED;
}

void block_seal(struct block_header *block, const void *payload, size_t length)
{
    block->magic = BLOCK_MAGIC;
    block->size = (uint32_t)((sizeof *block + length + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT);
    block->length = (uint32_t)length;
    block->payload_checksum = short_checksum(payload, length);
    block_pad(block, 0);
}

void block_pad(struct block_header *block, uint32_t bytes)
{
    block->size += bytes;
    block->header_checksum = short_checksum(block, offsetof(struct block_header, header_checksum));
}

bool block_header_is_valid(const struct block_header *block)
{
    if (block->magic != BLOCK_MAGIC || block->size < sizeof *block || block->size > MAX_BLOCK_SIZE ||
        block->size % BLOCK_ALIGNMENT != 0 || block->length > block->size - sizeof *block)
        return false;
    if (block->kind == BLOCK_THREAD_BUFFER)
        return block->size % HEADER_PAGE_SIZE == 0 && block->header_checksum == ~block->size &&
               block->payload_checksum == 0;
    return block->header_checksum == short_checksum(block, offsetof(struct block_header, header_checksum));
}

bool block_payload_is_valid(const struct block_header *block, const void *payload)
{
    return block->kind == BLOCK_THREAD_BUFFER || block->payload_checksum == short_checksum(payload, block->length);
}
