/* A thread's stream of records: they go into its slot, and a full slot is appended to the file as a chunk.
 * Only the owning thread, inside an event; no allocation; signal-safe. */
#pragma once

#include "format/record_writer.h"
#include "runtime/thread.h"

/* Starts a new stream in the open image. False if the thread cannot have a slot. */
bool stream_start(struct thread *thread);

/* Writes the slot out and empties it. If that fails the slot stays in the file as it is, and the thread is left
 * with a scratch one, so that callers need not check. */
void stream_drain(struct thread *thread);

void stream_drain_for_room(struct thread *thread);

/* Where to write a record of at most `room` bytes. */
static inline uint8_t *stream_reserve(struct thread *thread, size_t room)
{
    if (UNLIKELY(LOAD_RELAXED(thread->slot.header->length) + room > thread->slot.size - sizeof(struct block_header)))
        stream_drain_for_room(thread);
    return block_payload(thread->slot.header) + LOAD_RELAXED(thread->slot.header->length);
}

/* From here on the record survives the death of the process. */
static inline void stream_commit(struct thread *thread, const uint8_t *end)
{
    struct block_header *header = thread->slot.header;
    STORE_RELEASE(header->length, (uint32_t)(end - block_payload(header)));
}

/* The time for a record. Keeps the slot's clock pair fresh, since the process may die at any moment. */
static inline uint64_t stream_now(struct thread *thread)
{
    const uint64_t stale_ticks = 1 << 22;
    uint64_t now = image_ticks();
    if (UNLIKELY(now - thread->slot.header->clock.ticks > stale_ticks))
        image_read_clock(&thread->slot.header->clock);
    return now;
}

/* These two may be called on another thread's state, from thread_visit_all. */

/* Brings the thread's name up to date, and makes sure that the slot's records are in the file. */
void stream_sync(struct thread *thread);
/* Cuts the slot off from the file. */
void stream_detach(struct thread *thread);
