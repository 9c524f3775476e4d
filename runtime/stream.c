#include "runtime/stream.h"

#include <pthread.h>

#include "os/memory.h"
#include "os/process.h"
#include "os/quiet.h"
#include "runtime/capture.h"

/* Most processes and threads record little, so a slot starts small and is replaced once it has proved busy. */
enum { DRAINS_BEFORE_GROWTH = 2, SLOTS_PER_CAPTURE = 32 };

_Static_assert(2 * RECORD_ROOM + MAX_TEXT_LENGTH + MAX_BACKTRACE_FRAMES * MAX_VARINT_SIZE <=
                   MIN_SLOT_SIZE - sizeof(struct block_header),
               "the largest record fits the smallest slot");

/* In this order, a death at any point leaves either the old chunk or an empty slot. */
static void begin_chunk(struct thread *thread, uint32_t sequence, uint64_t base_ticks)
{
    struct block_header *header = thread->slot.header;
    STORE_RELEASE(header->length, 0);
    SIGNAL_FENCE();
    header->stream = thread->stream;
    header->sequence = sequence;
    header->thread_id = thread_shown_id(thread);
    header->thread_handle = (uintptr_t)pthread_self();
    header->depth = (uint32_t)(thread->top - thread->spans);
    header->base_ticks = base_ticks;
    image_read_clock(&header->clock);
    os_thread_name(thread->kernel_id, header->thread_name);
    record_state_reset(&thread->coder, base_ticks);
    STORE_RELAXED(thread->fast_limit, thread->slot.size - (uint32_t)sizeof *header - RECORD_ROOM);
}

void stream_detach(struct thread *thread)
{
    thread->slot.offset = 0;
    if (thread->slot.is_view)
        os_detach_view(thread->slot.header, thread->slot.size);
}

/* Returns the sequence number of the next chunk. */
static uint32_t write_chunk(struct thread *thread)
{
    struct block_header *header = thread->slot.header;
    if (header->length == 0 || !thread->slot.offset)
        return header->sequence;
    struct block_header chunk = *header;
    chunk.kind = BLOCK_CHUNK;
    image_read_clock(&chunk.clock);
    if (!image_append(thread->serial, &chunk, block_payload(header), header->length)) {
        image_sync_slot(thread->serial, &thread->slot);
        stream_detach(thread);
    }
    return chunk.sequence + 1;
}

bool stream_start(struct thread *thread)
{
    os_quiet_begin();
    uint32_t serial = image.serial;
    struct slot slot = {0};
    if (thread->serial == serial && thread->slot.header)
        write_chunk(thread);
    else if (image_add_slot(serial, MIN_SLOT_SIZE, &slot) || thread->slot.header)
        thread_replace_slot(thread, slot);
    thread->serial = serial;
    thread->stream = thread->slot.header ? ++image.stream_count : 0;
    if (thread->stream)
        begin_chunk(thread, 0, image_ticks());
    os_quiet_end();
    return thread->stream != 0;
}

static void grow_slot(struct thread *thread)
{
    struct slot larger;
    if (capture.manifest->max_size / SLOTS_PER_CAPTURE >= MAX_SLOT_SIZE &&
        image_add_slot(thread->serial, MAX_SLOT_SIZE, &larger)) {
        STORE_RELEASE(thread->slot.header->length, 0);
        thread_replace_slot(thread, larger);
    }
}

void stream_drain(struct thread *thread)
{
    os_quiet_begin();
    uint32_t sequence = write_chunk(thread);
    if (sequence >= DRAINS_BEFORE_GROWTH && thread->slot.size < MAX_SLOT_SIZE && thread->slot.offset)
        grow_slot(thread);
    begin_chunk(thread, sequence, thread->coder.ticks);
    os_quiet_end();
}

void stream_drain_for_room(struct thread *thread)
{
    uint64_t start = image_ticks();
    stream_drain(thread);
    uint64_t end = image_ticks();
    uint8_t *out = block_payload(thread->slot.header);
    stream_commit(thread, record_put_stall(out, &thread->coder, start, end > start ? end - start : 0));
}

void stream_sync(struct thread *thread)
{
    if (thread->serial != image.serial || !thread->slot.offset)
        return;
    if (thread->stream)
        os_thread_name(thread->kernel_id, thread->slot.header->thread_name);
    image_sync_slot(thread->serial, &thread->slot);
}
