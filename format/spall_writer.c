#include "format/spall_writer.h"

#include <glib.h>

void spall_write_header(struct output *output)
{
    const struct {
        uint64_t magic, version;
        double nanoseconds_per_tick;
        uint64_t reserved;
    } header = {SPALL_MANUAL_MAGIC, SPALL_VERSION, 1, 0};
    output_write(output, &header, sizeof header);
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
    lane->first_time = time;
}
