/* Decodes the records of format/short_samples.h. The input is untrusted. */
#pragma once

#include "format/short_samples.h"
#include "tool/capture/record_reader.h"

/* The most that is read for one record, apart from a varint of ticks. */
enum { SHORT_SAMPLE_READ_SIZE = 16 };

static OS_ALWAYS_INLINE bool is_short_sample(const uint8_t *at)
{
    return (*at & ((1U << TAG_BITS) - 1)) == TAG_SHORT_SAMPLE;
}

static OS_ALWAYS_INLINE bool is_short_free(const uint8_t *at)
{
    return *at & SHORT_FREE_BIT;
}

static OS_ALWAYS_INLINE uint64_t short_sample_bytes(const uint8_t *at, uint32_t count)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word & ((UINT64_C(1) << 8 * count) - 1);
}

static OS_ALWAYS_INLINE uint32_t short_sample_ticks(const uint8_t *at)
{
    return (uint32_t)short_sample_bytes(at, 2) >> SHORT_TICKS_SHIFT;
}

static OS_ALWAYS_INLINE uint32_t short_sample_number(const uint8_t *at)
{
    return (uint32_t)(short_sample_bytes(at, 4) >> SHORT_NUMBER_SHIFT) % STACK_NUMBERS;
}

/* These two update the state, apart from its time, and return the record's size. */

static OS_ALWAYS_INLINE uint32_t short_free_decode(struct record_reader *reader, const uint8_t *at)
{
    struct record_state *state = &reader->state;
    uint32_t size = 3 + (at[SHORT_ID_CODE_SHIFT / 8] & 3);
    uint64_t word = short_sample_bytes(at, size), value = word >> SHORT_ID_SHIFT;
    uint64_t from_freed = state->freed_id + record_unzigzag(value), from_newest = state->sample_id - value;
    state->freed_id = word & SHORT_ID_FROM_FREED_BIT ? from_freed : from_newest;
    return size;
}

/* Its stack's number must be under `reader->numbered_stacks`. The block goes to `reader->last_blocks`. */
static OS_ALWAYS_INLINE uint32_t short_allocation_decode(struct record_reader *reader, const uint8_t *at)
{
    uint32_t head = (uint32_t)short_sample_bytes(at, 4);
    uint32_t size_bytes = head >> SHORT_SIZE_CODE_SHIFT & 3, address_code = head >> SHORT_ADDRESS_CODE_SHIFT;
    uint32_t address_bytes = address_code == SHORT_FULL_ADDRESS ? SHORT_FULL_ADDRESS_BYTES : address_code + 1;
    uint64_t address = short_sample_bytes(at + 4 + size_bytes, address_bytes);
    struct block_extent *last = &reader->last_blocks[short_sample_number(at)];
    last->size = short_sample_bytes(at + 4, size_bytes) | (last->size & (UINT64_C(0) - (size_bytes == 0)));
    uint64_t near = last->address + (record_unzigzag(address) << SHORT_ADDRESS_UNIT_BITS);
    last->address = address_code == SHORT_FULL_ADDRESS ? address : near;
    reader->state.sample_id++;
    return 4 + size_bytes + address_bytes;
}
