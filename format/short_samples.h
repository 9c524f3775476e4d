/* The short forms of an allocation and a free, which are nearly all of a capture at rate 1. docs/capture-format.md has
 * their layout. Their fields are sized by codes in a fixed head, so that neither side branches on a length.
 * The writers follow the rules of record_writer.h. */
#pragma once

#include "format/record_writer.h"
#include "os/compiler.h"

enum {
    SHORT_FREE_BIT = 1 << TAG_BITS,
    SHORT_TICKS_SHIFT = TAG_BITS + 1,
    SHORT_TICKS_FOLLOW = 0xfff, /* in place of the ticks: a varint of them ends the record */
    SHORT_NUMBER_SHIFT = 16,
    SHORT_SIZE_CODE_SHIFT = 28,
    SHORT_ADDRESS_CODE_SHIFT = 30,
    SHORT_MAX_SIZE = (1 << 24) - 1,
    SHORT_ADDRESS_UNIT_BITS = 4,
    SHORT_FULL_ADDRESS = 3, /* the code for the whole address, and not a difference */
    SHORT_FULL_ADDRESS_BYTES = 6,
    SHORT_ID_CODE_SHIFT = 16,
    SHORT_ID_FROM_FREED_BIT = 1 << 18,
    SHORT_ID_SHIFT = 19,
    SHORT_ID_FIRST_BITS = 5,
    SHORT_ID_BITS = SHORT_ID_FIRST_BITS + 24,
};

static inline bool record_fits_repeat(struct block_extent block)
{
    return block.size <= SHORT_MAX_SIZE && block.address >> 8 * SHORT_FULL_ADDRESS_BYTES == 0;
}

static OS_ALWAYS_INLINE uint32_t highest_bit(uint64_t value)
{
    return 63 ^ (uint32_t)__builtin_clzll(value | 1);
}

static OS_ALWAYS_INLINE uint32_t short_sample_head(uint64_t elapsed)
{
    return (uint32_t)(elapsed < SHORT_TICKS_FOLLOW ? elapsed : SHORT_TICKS_FOLLOW) << SHORT_TICKS_SHIFT |
           TAG_SHORT_SAMPLE;
}

static OS_ALWAYS_INLINE uint8_t *short_sample_end(uint8_t *out, uint64_t elapsed)
{
    return LIKELY(elapsed < SHORT_TICKS_FOLLOW) ? out : record_put_varint(out, elapsed);
}

/* An allocation with the next id, and otherwise like the sample whose stack got `number`. `last` is the previous block
 * with that number. */
static OS_ALWAYS_INLINE uint8_t *record_put_repeat(uint8_t *out, struct record_state *state, uint64_t ticks,
                                                   uint32_t number, struct block_extent *last,
                                                   struct block_extent block)
{
    uint64_t elapsed = record_advance(state, ticks);
    uint64_t distance = block.address - last->address;
    uint64_t units = record_zigzag((uint64_t)((int64_t)distance >> SHORT_ADDRESS_UNIT_BITS));
    bool is_near = units >> 24 == 0 && distance % (1 << SHORT_ADDRESS_UNIT_BITS) == 0;
    uint32_t address_code = is_near ? highest_bit(units) / 8 : SHORT_FULL_ADDRESS;
    uint32_t size_bytes = (highest_bit(block.size) / 8 + 1) & (0U - (block.size != last->size));
    uint64_t head = block.size << 32 | address_code << SHORT_ADDRESS_CODE_SHIFT | size_bytes << SHORT_SIZE_CODE_SHIFT |
                    number << SHORT_NUMBER_SHIFT | short_sample_head(elapsed);
    memcpy(out, &head, sizeof head);
    out += 4 + size_bytes;
    memcpy(out, is_near ? &units : &block.address, sizeof units);
    state->sample_id++;
    *last = block;
    return short_sample_end(out + (is_near ? address_code + 1 : SHORT_FULL_ADDRESS_BYTES), elapsed);
}

/* Most blocks are either new, or freed in about the order in which they were allocated. */
static OS_ALWAYS_INLINE uint8_t *record_put_free(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t id)
{
    uint64_t age = state->sample_id - id, step = record_zigzag(id - state->freed_id);
    uint64_t value = step < age ? step : age;
    state->freed_id = id;
    if (UNLIKELY(value >> SHORT_ID_BITS))
        return record_put_distant_free(out, state, ticks, id);
    uint64_t elapsed = record_advance(state, ticks);
    uint32_t extra_bytes = (highest_bit(value) + 8 - SHORT_ID_FIRST_BITS) / 8;
    uint64_t word = value << SHORT_ID_SHIFT | (step < age ? SHORT_ID_FROM_FREED_BIT : 0) |
                    extra_bytes << SHORT_ID_CODE_SHIFT | SHORT_FREE_BIT | short_sample_head(elapsed);
    memcpy(out, &word, sizeof word);
    return short_sample_end(out + 3 + extra_bytes, elapsed);
}
