/* A fast path that reads the commonest sample records in batches. These "plain" records are frees, and untyped
 * allocations that differ from the previous one only in time, id and size. record_read handles the rest. */
#pragma once

#include "tool/capture/record_reader.h"

struct plain_record {
    uint64_t ticks, id, size;
    bool is_free;
};

/* Reads a varint of up to three bytes without a branch. A longer one sets a bit in `too_long`. Four bytes must be
 * readable. */
static OS_ALWAYS_INLINE uint32_t plain_varint(const uint8_t **at, uint32_t *too_long)
{
    uint32_t bytes;
    memcpy(&bytes, *at, sizeof bytes);
    uint32_t last_bit = (uint32_t)__builtin_ctz((~bytes & 0x808080) | 0x80000000);
    *too_long |= last_bit + 1;
    *at += last_bit / 8 + 1;
    bytes &= (UINT32_C(1) << last_bit) - 1;
    return (bytes & 0x7f) | (bytes >> 1 & 0x3f80) | (bytes >> 2 & 0x1fc000);
}

/* Reads up to `capacity` plain records, none later than `last_ticks`, and returns how many. */
static OS_ALWAYS_INLINE size_t plain_records_read(struct record_reader *reader, uint64_t last_ticks,
                                                  struct plain_record *records, size_t capacity)
{
    enum { FREE = RECORD_FREE << TAG_BITS | TAG_GENERAL, ALLOCATION = RECORD_ALLOCATION << TAG_BITS | TAG_GENERAL };
    const ptrdiff_t longest = 20;
    const uint8_t *next = reader->next, *const end = reader->end;
    uint64_t ticks = reader->state.ticks, sample_id = reader->state.sample_id;
    const uint32_t frame_count = reader->state.frame_count;
    size_t count = 0;
    for (; count < capacity && end - next >= longest && (*next == FREE || *next == ALLOCATION); count++) {
        const uint8_t *at = next + 1;
        uint32_t too_long = 0;
        struct plain_record record = {.ticks = ticks + plain_varint(&at, &too_long), .is_free = *next == FREE};
        if (!record.is_free && *at++ != 0)
            break;
        uint64_t zigzag = plain_varint(&at, &too_long);
        record.id = sample_id + (zigzag >> 1 ^ (0 - (zigzag & 1)));
        if (!record.is_free) {
            record.size = plain_varint(&at, &too_long);
            if (frame_count >= 0x80 || at[0] != frame_count || at[1] != 0 || record.id == 0)
                break;
            at += 2;
        }
        if (too_long >= 32 || record.ticks > last_ticks)
            break;
        records[count] = record;
        sample_id = record.is_free ? sample_id : record.id;
        ticks = record.ticks;
        next = at;
    }
    reader->next = next;
    reader->state.ticks = ticks;
    reader->state.sample_id = sample_id;
    return count;
}

/* The fields that all the plain allocations share. The caller fills in the time, id and size. */
static inline struct record plain_allocation_model(const struct record_reader *reader)
{
    const struct record_state *state = &reader->state;
    return (struct record){.kind = RECORD_ALLOCATION,
                           .allocation = {{.task = state->task,
                                           .probability = state->probability,
                                           .frames = state->frames + MAX_BACKTRACE_FRAMES - state->frame_count,
                                           .frame_count = state->frame_count},
                                          state->frame_count}};
}
