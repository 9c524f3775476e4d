#include "tool/export/spall_writer.h"

#include <glib.h>

static void write_header(struct output *output, uint64_t magic, uint64_t last_field)
{
    const struct {
        uint64_t magic, version;
        double nanoseconds_per_tick;
        uint64_t last_field;
    } header = {magic, SPALL_VERSION, 1, last_field};
    output_write(output, &header, sizeof header);
}

void spall_write_header(struct output *output)
{
    write_header(output, SPALL_MANUAL_MAGIC, 0);
}

void spall_write_native_header(struct output *output, const char *program, uint64_t base_address)
{
    uint16_t length = (uint16_t)MIN(strlen(program), UINT16_MAX);
    write_header(output, SPALL_NATIVE_MAGIC, base_address);
    output_write(output, &length, sizeof length);
    output_write(output, program, length);
}

static void put_buffer_header(uint8_t *out, size_t size, uint32_t pid, uint32_t tid, uint64_t first_time)
{
    const uint32_t fields[] = {(uint32_t)size, tid, pid};
    memcpy(out, fields, sizeof fields);
    memcpy(out + sizeof fields, &first_time, sizeof first_time);
}

void spall_write_name(struct output *output, uint32_t pid, uint32_t tid, bool is_process, struct text name)
{
    uint8_t head[SPALL_BUFFER_HEADER_SIZE + 2];
    size_t length = spall_text_length(name);
    put_buffer_header(head, 2 + length, pid, tid, 0);
    head[SPALL_BUFFER_HEADER_SIZE] = is_process ? SPALL_NAME_PROCESS : SPALL_NAME_THREAD;
    head[SPALL_BUFFER_HEADER_SIZE + 1] = (uint8_t)length;
    output_write(output, head, sizeof head);
    output_write(output, name.data, length);
}

static void write_buffer(struct spall_lane *lane)
{
    put_buffer_header(lane->buffer, lane->used - SPALL_BUFFER_HEADER_SIZE, lane->pid, lane->tid, lane->first_time);
    if (lane->is_native) {
        memcpy(lane->buffer + 8, &lane->first_time, sizeof lane->first_time);
        memcpy(lane->buffer + 16, &lane->max_depth, sizeof lane->max_depth);
    }
    output_write(lane->output, lane->buffer, lane->used);
}

void spall_lane_flush(struct spall_lane *lane)
{
    if (lane->buffer)
        write_buffer(lane);
    g_clear_pointer(&lane->buffer, g_free);
}

void spall_lane_make_room(struct spall_lane *lane, uint64_t time)
{
    if (lane->buffer)
        write_buffer(lane);
    else
        lane->buffer = g_malloc(SPALL_BUFFER_SIZE);
    lane->used = SPALL_BUFFER_HEADER_SIZE;
    lane->first_time = lane->latest_time = time;
    lane->max_depth = lane->depth;
}
