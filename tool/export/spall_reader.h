/* Reads the .spall files of other tools: the manual format, versions 1 and 3, and the native format, version 3. The
 * input is untrusted. */
#pragma once

#include <glib.h>

#include "format/record.h"
#include "os/error.h"

/* One thread's part of the file. */
struct spall_row {
    uint32_t pid, tid;
    struct text name;
    GArray *buffers; /* the offset of each; in version 1, of each run of its events */
};

struct spall_file {
    const uint8_t *data;
    size_t size;
    bool is_native;
    uint64_t version;
    double ns_per_tick; /* as the header has it, which may be wrong */
    uint64_t base_address;
    struct text program, process_name;
    GPtrArray *rows;
    double fraction_scale;          /* version 1 has fractional times: they are multiplied by this to make ticks */
    uint64_t first_tick, last_tick; /* of any event */
    uint64_t event_count;
    bool is_damaged;
};

struct spall_event {
    bool is_begin;
    uint64_t ticks;
    uint64_t function; /* of a native begin; otherwise 0 */
    struct text name, args;
};

struct spall_cursor {
    struct spall_file *file;
    struct spall_row *row;
    guint next_buffer;
    size_t at, end;
    uint64_t ticks, function; /* what a native event is relative to */
};

bool spall_is_magic(const uint8_t *data, size_t size);

/* The texts point into `data`. */
bool spall_file_read(struct spall_file *file, const uint8_t *data, size_t size, struct error *error);
void spall_file_clear(struct spall_file *file);

/* A cursor starts as {file, row}. False after the row's last event. */
bool spall_cursor_next(struct spall_cursor *cursor, struct spall_event *event);
