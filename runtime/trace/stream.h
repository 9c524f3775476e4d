/* A thread's streams of records. They go into its thread buffer, and a full buffer is appended to the file as a chunk.
 * Only the owning thread, holding its guard; no allocation; signal-safe. */
#pragma once

#include "format/record_writer.h"
#include "os/assert.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/thread.h"

/* Starts the thread's streams in the open image. False if there is no memory for its buffers. */
bool stream_start(struct thread *thread);

/* Writes the buffer out and empties it. If that fails, the buffer stays in the file as it is and the thread gets a
 * scratch one, so callers need not check. */
void stream_drain(struct stream_writer *writer);

void stream_drain_for_room(struct stream_writer *writer);

/* Records that the thread has been writing its buffer since `start`. Only right after stream_drain. */
void stream_note_stall(struct stream_writer *writer, uint64_t start);

/* Where to write a record of at most `room` bytes. */
static inline uint8_t *stream_reserve(struct stream_writer *writer, size_t room)
{
    OS_ASSERT(thread_holds_guard(writer->thread));
    if (UNLIKELY(LOAD_RELAXED(writer->buffer.header->length) + room > writer->capacity))
        stream_drain_for_room(writer);
    return block_payload(writer->buffer.header) + LOAD_RELAXED(writer->buffer.header->length);
}

/* A position in the thread buffer. The fast paths keep one in registers, so that they read the header only once. */
struct stream_cursor {
    struct block_header *header;
    size_t length;
};

static OS_ALWAYS_INLINE struct stream_cursor stream_cursor_of(const struct stream_writer *writer)
{
    struct block_header *header = writer->buffer.header;
    return (struct stream_cursor){header, LOAD_RELAXED(header->length)};
}

static OS_ALWAYS_INLINE uint8_t *stream_cursor_out(struct stream_cursor at)
{
    return block_payload(at.header) + at.length;
}

static OS_ALWAYS_INLINE struct stream_cursor stream_cursor_moved(struct stream_cursor at, const uint8_t *to)
{
    return (struct stream_cursor){at.header, at.length + (size_t)(to - stream_cursor_out(at))};
}

static OS_ALWAYS_INLINE bool stream_has_short_room(const struct stream_writer *writer, struct stream_cursor at)
{
    return (uint32_t)at.length < writer->fast_limit;
}

/* From here on the records before `end` survive the death of the process. */
static OS_ALWAYS_INLINE void stream_commit_cursor(struct stream_writer *writer, struct stream_cursor end)
{
    OS_ASSERT(thread_holds_guard(writer->thread) && end.header == writer->buffer.header);
    OS_ASSERT(end.length >= end.header->length && end.length <= writer->buffer.size - sizeof *end.header);
    STORE_RELEASE(end.header->length, (uint32_t)end.length);
}

static inline void stream_commit(struct stream_writer *writer, const uint8_t *end)
{
    stream_commit_cursor(writer, stream_cursor_moved((struct stream_cursor){writer->buffer.header, 0}, end));
}

/* These two are for a stream that holds no samples. */
static inline struct stream_mark stream_mark(const struct stream_writer *writer)
{
    const struct block_header *header = writer->buffer.header;
    return (struct stream_mark){writer->encoder.ticks, writer->encoder.function, LOAD_RELAXED(header->length),
                                header->sequence};
}

/* Removes the records after `mark`, which must be in the current chunk. */
static inline void stream_rewind(struct stream_writer *writer, const struct stream_mark *mark)
{
    OS_ASSERT(mark->sequence == writer->buffer.header->sequence);
    writer->encoder.ticks = mark->ticks;
    writer->encoder.function = mark->function;
    STORE_RELEASE(writer->buffer.header->length, mark->length);
}

void stream_refresh_clock(struct thread *thread);

static inline bool stream_clock_is_fresh(const struct thread *thread, uint64_t now)
{
    const uint64_t stale_ticks = 1 << 22;
    return now - thread->calls.buffer.header->clock.ticks <= stale_ticks;
}

/* The time for a record. Keeps the buffer's clock pair fresh, since the process may die at any moment. */
static inline uint64_t stream_now(struct thread *thread)
{
    uint64_t now = timebase_ticks();
    if (UNLIKELY(!stream_clock_is_fresh(thread, now)))
        stream_refresh_clock(thread);
    return now;
}

/* These two may be called on another thread's state, from thread_visit_all. */

/* Brings the thread's name up to date, and makes sure that the buffers' records are in the file. */
void stream_sync(struct thread *thread);
/* Detaches the buffers from the file, so that later records go nowhere. */
void stream_detach(struct thread *thread);
