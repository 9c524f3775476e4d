/* Decodes what record_writer.h encodes. The input is untrusted. */
#pragma once

#include <string.h>

#include "format/record.h"
#include "os/compiler.h"

/* Texts point into the payload, and frames into the reader. Both are valid until the next record is read. */
struct record {
    enum record_kind kind;
    uint64_t ticks;
    union {
        uint64_t function; /* RECORD_ENTER, RECORD_REENTER */
        struct {
            struct text name, args;
        } begin; /* RECORD_BEGIN, RECORD_REBEGIN */
        struct {
            enum span_end how;
            uint32_t above;
        } end;
        struct {
            struct sample_record sample;
            uint32_t shared_frames; /* outer frames shared with the last sample that had any */
            /* Under SAMPLE_NUMBERED, the number that the stack gets. A repeat has the number of its stack, and of
             * `sample` only the id, address and size. The rest is as in the sample that was numbered. */
            uint32_t stack_number;
            bool is_repeat;
        } allocation;
        struct {
            uint64_t address;
            uint32_t inlined;
        } position;
        struct {
            uint64_t gap_ticks;
            struct usage_record counts;
        } usage;
        struct sample_origin origin;
        uint32_t recalled_count;
        uint64_t freed_id;
        uint64_t stall_ticks;
    };
};

struct record_reader {
    const uint8_t *next, *end;
    bool is_malformed;
    uint32_t numbered_stacks;
    struct record_state state;
    struct block_extent last_blocks[STACK_NUMBERS]; /* by stack number */
};

void record_reader_start(struct record_reader *reader, const uint8_t *payload, size_t length, uint64_t base_ticks);
bool record_read_general(struct record_reader *reader, struct record *record);

/* The part of a reader that the short record forms need, small enough for a loop to keep in registers. */
struct record_cursor {
    const uint8_t *next, *end;
    uint64_t ticks, function;
};

static inline struct record_cursor record_cursor_of(const struct record_reader *reader)
{
    return (struct record_cursor){reader->next, reader->end, reader->state.ticks, reader->state.function};
}

static inline void record_reader_move_to(struct record_reader *reader, struct record_cursor cursor)
{
    reader->next = cursor.next;
    reader->state.ticks = cursor.ticks;
    reader->state.function = cursor.function;
}

/* Reads the next record if it has a short form. Otherwise returns false and consumes nothing. */
static OS_ALWAYS_INLINE bool record_read_short(struct record_cursor *cursor, struct record *record)
{
    const uint8_t *at = cursor->next;
    ptrdiff_t left = cursor->end - at;
    if (left < 2)
        return false;
    uint16_t head;
    memcpy(&head, at, sizeof head);
    unsigned tag = head & ((1U << TAG_BITS) - 1);
    if ((tag & 1) == TAG_SHORT_EXIT) {
        cursor->next = at + 2;
        record->kind = RECORD_END;
        record->ticks = cursor->ticks += head >> 1;
        record->end.how = SPAN_RETURNED;
        record->end.above = 0;
        return true;
    }
    int32_t distance;
    if (tag == TAG_NEAR_ENTER && left >= 4) {
        int16_t near;
        memcpy(&near, at + 2, sizeof near);
        distance = near;
        cursor->next = at + 4;
    } else if (tag == TAG_FAR_ENTER && left >= 6) {
        memcpy(&distance, at + 2, sizeof distance);
        cursor->next = at + 6;
    } else {
        return false;
    }
    record->kind = RECORD_ENTER;
    record->ticks = cursor->ticks += head >> TAG_BITS;
    record->function = cursor->function += (uint64_t)(int64_t)distance;
    return true;
}

/* False at the end of the payload, and at the first malformed record. */
static inline bool record_read(struct record_reader *reader, struct record *record)
{
    struct record_cursor cursor = record_cursor_of(reader);
    if (!record_read_short(&cursor, record))
        return record_read_general(reader, record);
    record_reader_move_to(reader, cursor);
    return true;
}
