/* Writes spall's manual format, version 3, within what the stock viewers accept. For the command only.
 * Texts are valid UTF-8, and are cut at a character boundary. Times are nanoseconds. */
#pragma once

#include <stdbool.h>

#include "format/output.h"
#include "format/record.h"

#define SPALL_MANUAL_MAGIC 0x0BADF00DU

enum {
    SPALL_VERSION = 3,
    SPALL_BEGIN = 3,
    SPALL_END = 4,
    SPALL_NAME_PROCESS = 8,
    SPALL_NAME_THREAD = 9,

    SPALL_HEADER_SIZE = 32,
    SPALL_BUFFER_HEADER_SIZE = 20,
    SPALL_BEGIN_SIZE = 11,
    SPALL_END_SIZE = 9,
    SPALL_MAX_TEXT = 255,
    SPALL_BUFFER_SIZE = 128 << 10,
    /* The web viewer dies somewhere past this. */
    SPALL_MAX_LANES = 1000,
};

/* One row of the timeline. The viewers refuse a file in which a row's time goes back, so here it never does. */
struct spall_lane {
    struct output *output;
    uint32_t pid, tid;
    uint64_t first_time, latest_time;
    uint8_t *buffer; /* NULL while there is nothing to flush */
    size_t used;
};

void spall_write_header(struct output *output);

/* Write names before any span: the web viewer refuses a file that ends in a short name. */
void spall_write_name(struct output *output, uint32_t pid, uint32_t tid, bool is_process, struct text name);

void spall_lane_flush(struct spall_lane *lane);
void spall_lane_make_room(struct spall_lane *lane, uint64_t time);

static inline size_t spall_text_length(struct text text)
{
    size_t length = text.length;
    if (length > SPALL_MAX_TEXT)
        for (length = SPALL_MAX_TEXT; (text.data[length] & 0xc0) == 0x80;)
            length--;
    return length;
}

static inline size_t spall_span_size(struct text name, struct text args)
{
    return SPALL_BEGIN_SIZE + spall_text_length(name) + spall_text_length(args) + SPALL_END_SIZE;
}

static inline uint8_t *spall_lane_event(struct spall_lane *lane, uint8_t type, uint64_t time, size_t size)
{
    if (time > lane->latest_time)
        lane->latest_time = time;
    if (!lane->buffer || lane->used + size > SPALL_BUFFER_SIZE)
        spall_lane_make_room(lane, lane->latest_time);
    uint8_t *event = lane->buffer + lane->used;
    lane->used += size;
    event[0] = type;
    memcpy(event + 1, &lane->latest_time, sizeof lane->latest_time);
    return event;
}

static inline void spall_begin(struct spall_lane *lane, uint64_t time, struct text name, struct text args)
{
    size_t name_length = spall_text_length(name);
    size_t args_length = spall_text_length(args);
    uint8_t *event = spall_lane_event(lane, SPALL_BEGIN, time, SPALL_BEGIN_SIZE + name_length + args_length);
    event[SPALL_BEGIN_SIZE - 2] = (uint8_t)name_length;
    event[SPALL_BEGIN_SIZE - 1] = (uint8_t)args_length;
    memcpy(event + SPALL_BEGIN_SIZE, name.data, name_length);
    if (args_length)
        memcpy(event + SPALL_BEGIN_SIZE + name_length, args.data, args_length);
}

static inline void spall_end(struct spall_lane *lane, uint64_t time)
{
    spall_lane_event(lane, SPALL_END, time, SPALL_END_SIZE);
}
