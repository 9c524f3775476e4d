#include "runtime/trace/stream.h"

#include <pthread.h>

#include "os/critical.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/directory.h"
#include "runtime/output/gauges.h"
#include "runtime/output/ring.h"
#include "runtime/trace/filters.h"
#include "runtime/trace/open_spans.h"
#include "runtime/trace/watch.h"

/* Most processes and threads record little, so a slot starts small and is replaced once it has proved busy. */
enum { DRAINS_BEFORE_GROWTH = 2, SLOTS_PER_CAPTURE = 32 };
/* What a fresh chunk must have room for, after what it recalls: a stall, and the record that did not fit. */
enum { FRESH_ROOM = sizeof(struct block_header) + RECORD_ROOM + LARGEST_RECORD };

_Static_assert(FRESH_ROOM + RECORD_ROOM <= MIN_SLOT_SIZE, "the largest record fits the smallest slot");

/* In this order, a death at any point leaves either the old chunk or an empty slot. */
static void begin_chunk(struct channel *channel, uint32_t sequence, uint64_t base_ticks)
{
    struct thread *thread = channel->thread;
    struct block_header *header = channel->slot.header;
    bool has_calls = channel == &thread->calls;
    STORE_RELEASE(header->length, 0);
    SIGNAL_FENCE();
    header->stream = thread->stream + (has_calls ? 0 : STREAM_APART);
    header->sequence = sequence;
    header->thread_id = thread_shown_id(thread);
    header->thread_handle = (uintptr_t)pthread_self();
    header->depth = has_calls ? open_spans_depth(thread) : 0;
    header->base_ticks = base_ticks;
    image_read_clock(&header->clock);
    os_thread_name(thread->kernel_id, header->thread_name);
    record_state_reset(&channel->coder, base_ticks);
    STORE_RELAXED(channel->fast_limit, channel->slot.size - (uint32_t)sizeof *header - RECORD_ROOM);
    size_t spare = channel->slot.size - FRESH_ROOM;
    if (header->depth > 0 && open_spans_are_recalled())
        open_spans_recall(thread, spare < channel->slot.size / 4 ? spare : channel->slot.size / 4);
}

static void detach(struct channel *channel)
{
    channel->slot.offset = 0;
    if (channel->slot.is_view)
        os_detach_view(channel->slot.header, channel->slot.size);
}

void stream_detach(struct thread *thread)
{
    detach(&thread->calls);
    detach(thread->samples);
}

/* Returns the sequence number of the next chunk. */
static uint32_t write_chunk(struct channel *channel)
{
    struct thread *thread = channel->thread;
    struct block_header *header = channel->slot.header;
    if (header->length == 0 || !channel->slot.offset)
        return header->sequence;
    struct block_header chunk = *header;
    chunk.kind = BLOCK_CHUNK;
    image_read_clock(&chunk.clock);
    image_calibrate(&chunk.clock);
    if (channel == &thread->calls && thread->watch.is_undecided && watch_holds_back(thread, &chunk))
        return chunk.sequence + 1;
    if (!ring_append(thread->serial, &chunk, block_payload(header), header->length)) {
        image_sync_slot(thread->serial, &channel->slot);
        detach(channel);
    }
    return chunk.sequence + 1;
}

static bool prepare_slot(struct channel *channel, uint32_t serial)
{
    struct slot slot = {0};
    if (channel->thread->serial == serial && channel->slot.header)
        write_chunk(channel);
    else if (image_add_slot(serial, MIN_SLOT_SIZE, &slot) || channel->slot.header)
        thread_replace_slot(channel, slot);
    return channel->slot.header != NULL;
}

bool stream_start(struct thread *thread)
{
    os_quiet_begin();
    uint32_t serial = image.serial;
    thread->watch.is_open = thread->watch.is_undecided = false;
    bool has_slots = prepare_slot(&thread->calls, serial);
    bool is_apart = call_filter_rewinds(&filters.wanted);
    if (is_apart) {
        thread->apart.thread = thread;
        has_slots &= prepare_slot(&thread->apart, serial);
    }
    thread->samples = is_apart ? &thread->apart : &thread->calls;
    thread->serial = serial;
    thread->stream = has_slots ? ++image.stream_count : 0;
    if (has_slots)
        begin_chunk(&thread->calls, 0, image_ticks());
    if (has_slots && is_apart)
        begin_chunk(&thread->apart, 0, image_ticks());
    os_quiet_end();
    return has_slots;
}

static void grow_slot(struct channel *channel)
{
    struct slot larger;
    if (capture.manifest->max_size / SLOTS_PER_CAPTURE >= MAX_SLOT_SIZE && ring_can_spare(MAX_SLOT_SIZE) &&
        image_add_slot(channel->thread->serial, MAX_SLOT_SIZE, &larger)) {
        STORE_RELEASE(channel->slot.header->length, 0);
        thread_replace_slot(channel, larger);
    }
}

void stream_drain(struct channel *channel)
{
    os_quiet_begin();
    uint32_t sequence = write_chunk(channel);
    bool is_held = channel == &channel->thread->calls && channel->thread->watch.is_undecided;
    if (sequence >= DRAINS_BEFORE_GROWTH && channel->slot.size < MAX_SLOT_SIZE && channel->slot.offset && !is_held)
        grow_slot(channel);
    begin_chunk(channel, sequence, channel->coder.ticks);
    gauges_poll(image_ticks(), NULL);
    os_quiet_end();
}

void stream_drain_for_room(struct channel *channel)
{
    uint64_t start = image_ticks();
    stream_drain(channel);
    uint64_t end = image_ticks();
    uint8_t *out = block_payload(channel->slot.header) + LOAD_RELAXED(channel->slot.header->length);
    stream_commit(channel, record_put_stall(out, &channel->coder, start, end > start ? end - start : 0));
}

void stream_refresh_clock(struct thread *thread)
{
    image_read_clock(&thread->calls.slot.header->clock);
    image_calibrate(&thread->calls.slot.header->clock);
}

static void sync_channel(const struct thread *thread, const struct channel *channel)
{
    if (thread->serial != image.serial || !channel->slot.offset)
        return;
    if (thread->stream)
        os_thread_name(thread->kernel_id, channel->slot.header->thread_name);
    image_sync_slot(thread->serial, &channel->slot);
}

void stream_sync(struct thread *thread)
{
    sync_channel(thread, &thread->calls);
    if (thread->samples != &thread->calls)
        sync_channel(thread, thread->samples);
}
