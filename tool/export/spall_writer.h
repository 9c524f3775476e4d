/* Writes spall's manual or native format, version 3, within the limits of the stock viewers. Texts are valid UTF-8, and
 * are truncated at a character boundary. Times are nanoseconds. */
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
    /* The web viewer crashes if there are many more lanes than this. */
    SPALL_MAX_LANES = 1000,
};

/* One row of the timeline. The viewers refuse a file in which a row's time goes backwards, so earlier times are
 * clamped. */
struct spall_lane {
    struct output *output;
    uint32_t pid, tid;
    uint64_t first_time, latest_time;
    uint8_t *buffer; /* NULL while there is nothing to flush */
    size_t used;
    bool is_native; /* the native format has no pid */
    uint32_t depth, max_depth;
};

void spall_write_header(struct output *output);
/* Every span carries its name. The program's path is written only because the viewer opens it. */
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

/* A lane's write position, which a loop that writes many spans without args can keep in registers. */
struct spall_appender {
    uint8_t *next, *limit; /* any event fits before `limit`; NULL forces the slow path */
    uint64_t latest_time;
};

static inline struct spall_appender spall_appender_take(const struct spall_lane *lane)
{
    if (!lane->buffer || lane->is_native)
        return (struct spall_appender){0};
    return (struct spall_appender){lane->buffer + lane->used,
                                   lane->buffer + SPALL_BUFFER_SIZE - SPALL_BEGIN_SIZE - SPALL_MAX_TEXT,
                                   lane->latest_time};
}

static inline void spall_appender_return(struct spall_lane *lane, struct spall_appender appender)
{
    if (appender.limit) {
        lane->used = (size_t)(appender.next - lane->buffer);
        lane->latest_time = appender.latest_time;
    }
}

static inline void spall_appender_event(struct spall_appender *appender, uint8_t type, uint64_t time)
{
    appender->latest_time = time = time > appender->latest_time ? time : appender->latest_time;
    appender->next[0] = type;
    memcpy(appender->next + 1, &time, sizeof time);
    appender->next += 1 + sizeof time;
}

/* Most names are so short that calling memcpy would cost more than writing the rest of the span. */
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

static OS_ALWAYS_INLINE void spall_appender_begin(struct spall_lane *lane, struct spall_appender *appender,
                                                  uint64_t time, struct text name)
{
    if (UNLIKELY((uintptr_t)appender->next >= (uintptr_t)appender->limit)) {
        spall_appender_return(lane, *appender);
        spall_begin(lane, time, name, (struct text){"", 0});
        *appender = spall_appender_take(lane);
        return;
    }
    size_t length = spall_text_length(name);
    spall_appender_event(appender, SPALL_BEGIN, time);
    appender->next[0] = (uint8_t)length;
    appender->next[1] = 0;
    spall_copy_name(appender->next + 2, name.data, length);
    appender->next += 2 + length;
}

static OS_ALWAYS_INLINE void spall_appender_end(struct spall_lane *lane, struct spall_appender *appender, uint64_t time)
{
    if (UNLIKELY((uintptr_t)appender->next >= (uintptr_t)appender->limit)) {
        spall_appender_return(lane, *appender);
        spall_end(lane, time);
        *appender = spall_appender_take(lane);
        return;
    }
    spall_appender_event(appender, SPALL_END, time);
}
