#include "runtime/trace/stream.h"

#include "os/assert.h"
#include "os/critical.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/capture.h"
#include "runtime/output/gauges.h"
#include "runtime/output/image_file.h"
#include "runtime/output/ring.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/dropped_calls.h"
#include "runtime/trace/filter_state.h"
#include "runtime/trace/span_recall.h"
#include "runtime/trace/watch.h"

/* Most processes and threads record little, so a buffer starts small and is replaced once it has filled twice. */
enum { DRAINS_BEFORE_GROWTH = 2 };
/* Large buffers may take this share of the size limit. Thousands of busy threads would otherwise fill it with them. */
enum { GROWN_BUFFERS_DIVISOR = 32 };
/* What a new chunk must have room for after its list of open spans: a stall record, and the record that did not fit. */
enum { FRESH_ROOM = sizeof(struct block_header) + RECORD_ROOM + LARGEST_RECORD };

_Static_assert(FRESH_ROOM + RECORD_ROOM <= MIN_THREAD_BUFFER_SIZE, "the largest record fits the smallest buffer");

/* In this order, a kill at any point leaves either the old chunk or an empty buffer. */
static void begin_chunk(struct stream_writer *writer, uint32_t sequence, uint64_t base_ticks)
{
    struct thread *thread = writer->thread;
    struct block_header *header = writer->buffer.header;
    bool has_calls = writer == &thread->calls;
    STORE_RELEASE(header->length, 0);
    SIGNAL_FENCE();
    header->stream = thread->stream + (has_calls ? 0 : SAMPLE_STREAM_BIT);
    header->sequence = sequence;
    header->thread_id = thread_shown_id(thread);
    header->thread_handle = os_thread_handle();
    header->depth = has_calls ? thread_span_depth(thread) : 0;
    header->base_ticks = base_ticks;
    timebase_read_pair(&header->clock);
    os_own_thread_name(header->thread_name);
    record_state_reset(&writer->encoder, base_ticks);
    uint32_t size = image_file_plan_chunk(writer->buffer.size);
    writer->capacity = size - (uint32_t)sizeof *header;
    writer->fast_limit = writer->capacity - RECORD_ROOM;
    size_t spare = size - FRESH_ROOM;
    if (header->depth > 0 && span_recall_is_needed())
        stream_commit(writer, span_recall_write(thread, spare < size / 4 ? spare : size / 4));
}

static void detach(struct stream_writer *writer)
{
    writer->buffer.offset = 0;
    if (writer->buffer.is_view)
        os_detach_view(writer->buffer.header, writer->buffer.size);
}

void stream_detach(struct thread *thread)
{
    detach(&thread->calls);
    if (thread->samples != &thread->calls)
        detach(thread->samples);
}

/* Returns the sequence number of the next chunk. */
static uint32_t write_chunk(struct stream_writer *writer)
{
    struct thread *thread = writer->thread;
    struct block_header *header = writer->buffer.header;
    if (header->length == 0 || !writer->buffer.offset)
        return header->sequence;
    struct block_header chunk = *header;
    chunk.kind = BLOCK_CHUNK;
    timebase_read_pair(&chunk.clock);
    timebase_calibrate(&chunk.clock);
    if (writer == &thread->calls && thread->watch.is_undecided && watch_holds_back(thread, &chunk))
        return chunk.sequence + 1;
    if (!ring_append(thread->serial, &chunk, block_payload(header), header->length)) {
        image_file_sync_buffer(thread->serial, &writer->buffer);
        detach(writer);
    }
    return chunk.sequence + 1;
}

static bool prepare_buffer(struct stream_writer *writer, uint32_t serial)
{
    struct thread_buffer buffer = {0};
    if (writer->thread->serial == serial && writer->buffer.header)
        write_chunk(writer);
    else if (image_file_add_buffer(serial, MIN_THREAD_BUFFER_SIZE, &buffer) || writer->buffer.header)
        thread_replace_buffer(writer, buffer);
    return writer->buffer.header != NULL;
}

bool stream_start(struct thread *thread)
{
    os_critical_enter();
    uint32_t serial = image.serial;
    thread->watch.is_open = thread->watch.is_undecided = false;
    thread->usage = (struct usage_state){0};
    dropped_calls_reset(thread);
    bool has_buffers = prepare_buffer(&thread->calls, serial);
    bool has_sample_stream = call_filter_rewinds(&filters.wanted);
    if (has_sample_stream) {
        thread->sample_stream.thread = thread;
        has_buffers &= prepare_buffer(&thread->sample_stream, serial);
    }
    thread->samples = has_sample_stream ? &thread->sample_stream : &thread->calls;
    thread->serial = serial;
    thread->stream = has_buffers ? ++image.stream_count : 0;
    if (has_buffers)
        begin_chunk(&thread->calls, 0, timebase_ticks());
    if (has_buffers && has_sample_stream)
        begin_chunk(&thread->sample_stream, 0, timebase_ticks());
    os_critical_leave();
    return has_buffers;
}

static void grow_buffer(struct stream_writer *writer)
{
    struct thread_buffer larger;
    uint64_t grown_size = (uint64_t)(image.grown_buffers + 1) * MAX_THREAD_BUFFER_SIZE;
    if (grown_size <= capture.manifest->max_size / GROWN_BUFFERS_DIVISOR && ring_can_spare(MAX_THREAD_BUFFER_SIZE) &&
        image_file_add_buffer(writer->thread->serial, MAX_THREAD_BUFFER_SIZE, &larger)) {
        image.grown_buffers++;
        STORE_RELEASE(writer->buffer.header->length, 0);
        thread_replace_buffer(writer, larger);
    }
}

/* A detached view may still lead to the file, where starting another chunk would erase the last one. */
static void leave_view(struct stream_writer *writer)
{
    struct thread_buffer memory = {.header = os_map(writer->buffer.size), .size = writer->buffer.size};
    if (memory.header)
        thread_replace_buffer(writer, memory);
}

void stream_drain(struct stream_writer *writer)
{
    OS_ASSERT(thread_holds_guard(writer->thread));
    os_critical_enter();
    uint32_t sequence = write_chunk(writer);
    bool is_held = writer == &writer->thread->calls && writer->thread->watch.is_undecided;
    if (sequence >= DRAINS_BEFORE_GROWTH && writer->buffer.size < MAX_THREAD_BUFFER_SIZE && writer->buffer.offset &&
        !is_held)
        grow_buffer(writer);
    if (!writer->buffer.offset && writer->buffer.is_view)
        leave_view(writer);
    begin_chunk(writer, sequence, writer->encoder.ticks);
    gauges_poll(timebase_ticks(), NULL);
    os_critical_leave();
}

void stream_note_stall(struct stream_writer *writer, uint64_t start)
{
    uint64_t end = timebase_ticks();
    uint8_t *out = stream_cursor_out(stream_cursor_of(writer));
    stream_commit(writer, record_put_stall(out, &writer->encoder, start, end > start ? end - start : 0));
}

void stream_drain_for_room(struct stream_writer *writer)
{
    uint64_t start = timebase_ticks();
    stream_drain(writer);
    stream_note_stall(writer, start);
}

void stream_refresh_clock(struct thread *thread)
{
    timebase_read_pair(&thread->calls.buffer.header->clock);
    timebase_calibrate(&thread->calls.buffer.header->clock);
}

static void sync_writer(const struct thread *thread, const struct stream_writer *writer)
{
    if (thread->serial != image.serial || !writer->buffer.offset)
        return;
    /* The id of a thread that has ended may be another's by now. */
    if (thread->stream && !thread->has_ended)
        os_thread_name(thread->kernel_id, writer->buffer.header->thread_name);
    image_file_sync_buffer(thread->serial, &writer->buffer);
}

void stream_sync(struct thread *thread)
{
    dropped_calls_write(thread);
    sync_writer(thread, &thread->calls);
    if (thread->samples != &thread->calls)
        sync_writer(thread, thread->samples);
}
