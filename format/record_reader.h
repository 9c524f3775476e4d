/* Decodes what record_writer.h encodes, from bytes that may be anything. */
#pragma once

#include <string.h>

#include "format/record.h"

/* Texts point into the payload, and frames into the reader: both last until the next record. */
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
            uint32_t shared_frames; /* outer frames that are as in the chunk's sample before */
        } allocation;
        struct {
            uint64_t address;
            uint32_t inlined;
        } position;
        uint64_t freed_id;
        uint64_t stall_ticks;
    };
};

struct record_reader {
    const uint8_t *next, *end;
    bool is_malformed;
    struct record_state state;
};

void record_reader_start(struct record_reader *reader, const uint8_t *payload, size_t length, uint64_t base_ticks);
bool record_read_general(struct record_reader *reader, struct record *record);

/* False at the end of the payload, and at the first malformed record. */
static inline bool record_read(struct record_reader *reader, struct record *record)
{
    const uint8_t *at = reader->next;
    ptrdiff_t left = reader->end - at;
    if (left < 2)
        return record_read_general(reader, record);
    uint16_t head;
    memcpy(&head, at, sizeof head);
    unsigned tag = head & ((1U << TAG_BITS) - 1);
    if ((tag & 1) == TAG_SHORT_EXIT) {
        reader->next = at + 2;
        record->kind = RECORD_END;
        record->ticks = reader->state.ticks += head >> 1;
        record->end.how = SPAN_RETURNED;
        record->end.above = 0;
        return true;
    }
    int32_t distance;
    if (tag == TAG_NEAR_ENTER && left >= 4) {
        int16_t near;
        memcpy(&near, at + 2, sizeof near);
        distance = near;
        reader->next = at + 4;
    } else if (tag == TAG_FAR_ENTER && left >= 6) {
        memcpy(&distance, at + 2, sizeof distance);
        reader->next = at + 6;
    } else {
        return record_read_general(reader, record);
    }
    record->kind = RECORD_ENTER;
    record->ticks = reader->state.ticks += head >> TAG_BITS;
    record->function = reader->state.function += (uint64_t)(int64_t)distance;
    return true;
}
