/* Writes spall's manual or native format, version 3, within what the stock viewers accept. For the command only.
 * Texts are valid UTF-8, and are cut at a character boundary. Times are nanoseconds. */
#pragma once

#include <stdbool.h>

#include "format/record.h"
#include "os/compiler.h"
#include "tool/export/output.h"

#define SPALL_MANUAL_MAGIC 0x0BADF00DU
#define SPALL_NATIVE_MAGIC 0xABADF00DU

/* The top two bits of a native event. */
enum { NATIVE_CALL_BEGIN, NATIVE_END, NATIVE_NAMED_BEGIN };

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
    bool is_native; /* which has no pid */
    uint32_t depth, max_depth;
};

void spall_write_header(struct output *output);
/* Every span carries its name, so the program is only there for the viewer to open. */
void spall_write_native_header(struct output *output, const char *program, uint64_t base_address);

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

/* Writes an event's type and time, and returns where its other `size` bytes go. No native event is longer than the
 * manual one. */
static inline uint8_t *spall_lane_event(struct spall_lane *lane, bool is_begin, uint64_t time, size_t size)
{
    time = time > lane->latest_time ? time : lane->latest_time;
    if (!lane->buffer || lane->used + SPALL_END_SIZE + size > SPALL_BUFFER_SIZE)
        spall_lane_make_room(lane, time);
    uint8_t *event = lane->buffer + lane->used;
    uint64_t field = time;
    unsigned log_size = 3;
    event[0] = is_begin ? SPALL_BEGIN : SPALL_END;
    if (lane->is_native) {
        field = time - lane->latest_time;
        log_size = (unsigned)((field > UINT8_MAX) + (field > UINT16_MAX) + (field > UINT32_MAX));
        event[0] =
            (uint8_t)(is_begin ? NATIVE_NAMED_BEGIN << 6 | 1 << 4 | log_size << 2 : NATIVE_END << 6 | log_size << 4);
        lane->depth = is_begin ? lane->depth + 1 : lane->depth - 1;
        lane->max_depth = lane->depth > lane->max_depth ? lane->depth : lane->max_depth;
    }
    memcpy(event + 1, &field, sizeof field);
    lane->latest_time = time;
    lane->used += 1 + (1U << log_size) + size;
    return event + 1 + (1U << log_size);
}

static inline void spall_begin(struct spall_lane *lane, uint64_t time, struct text name, struct text args)
{
    size_t name_length = spall_text_length(name);
    size_t args_length = spall_text_length(args);
    uint8_t *texts = spall_lane_event(lane, true, time, 2 + name_length + args_length);
    texts[0] = (uint8_t)name_length;
    texts[1] = (uint8_t)args_length;
    memcpy(texts + 2, name.data, name_length);
    if (args_length)
        memcpy(texts + 2 + name_length, args.data, args_length);
}

static inline void spall_end(struct spall_lane *lane, uint64_t time)
{
    spall_lane_event(lane, false, time, 0);
}

/* A lane's position, held in registers by a loop that writes many spans with no args. */
struct spall_pen {
    uint8_t *next, *limit; /* any event fits before the limit, which is NULL if the lane must write the next itself */
    uint64_t latest_time;
};

static inline struct spall_pen spall_pen_take(const struct spall_lane *lane)
{
    if (!lane->buffer || lane->is_native)
        return (struct spall_pen){0};
    return (struct spall_pen){lane->buffer + lane->used,
                              lane->buffer + SPALL_BUFFER_SIZE - SPALL_BEGIN_SIZE - SPALL_MAX_TEXT, lane->latest_time};
}

static inline void spall_pen_return(struct spall_lane *lane, struct spall_pen pen)
{
    if (pen.limit) {
        lane->used = (size_t)(pen.next - lane->buffer);
        lane->latest_time = pen.latest_time;
    }
}

static inline void spall_pen_event(struct spall_pen *pen, uint8_t type, uint64_t time)
{
    pen->latest_time = time = time > pen->latest_time ? time : pen->latest_time;
    pen->next[0] = type;
    memcpy(pen->next + 1, &time, sizeof time);
    pen->next += 1 + sizeof time;
}

/* Most names are so short that a call of memcpy would cost more than the rest of their span. */
static inline void spall_copy_name(uint8_t *to, const char *from, size_t length)
{
    if (length > 32) {
        memcpy(to, from, length);
    } else if (length >= 16) {
        memcpy(to, from, 16);
        memcpy(to + length - 16, from + length - 16, 16);
    } else if (length >= 8) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length > 0) {
        to[0] = (uint8_t)from[0];
        to[length / 2] = (uint8_t)from[length / 2];
        to[length - 1] = (uint8_t)from[length - 1];
    }
}

static OS_ALWAYS_INLINE void spall_pen_begin(struct spall_lane *lane, struct spall_pen *pen, uint64_t time,
                                             struct text name)
{
    if (UNLIKELY((uintptr_t)pen->next >= (uintptr_t)pen->limit)) {
        spall_pen_return(lane, *pen);
        spall_begin(lane, time, name, (struct text){"", 0});
        *pen = spall_pen_take(lane);
        return;
    }
    size_t length = spall_text_length(name);
    spall_pen_event(pen, SPALL_BEGIN, time);
    pen->next[0] = (uint8_t)length;
    pen->next[1] = 0;
    spall_copy_name(pen->next + 2, name.data, length);
    pen->next += 2 + length;
}

static OS_ALWAYS_INLINE void spall_pen_end(struct spall_lane *lane, struct spall_pen *pen, uint64_t time)
{
    if (UNLIKELY((uintptr_t)pen->next >= (uintptr_t)pen->limit)) {
        spall_pen_return(lane, *pen);
        spall_end(lane, time);
        *pen = spall_pen_take(lane);
        return;
    }
    spall_pen_event(pen, SPALL_END, time);
}
