#include "runtime/trace/watch.h"

#include "os/critical.h"
#include "os/memory.h"
#include "runtime/output/ring.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/dropped_calls.h"
#include "runtime/trace/filter_state.h"

/* A call whose records exceed this is kept, however short it is. */
enum { MAX_HELD_SIZE = 256 << 20 };

static size_t room_for(const struct block_header *chunk)
{
    return (sizeof *chunk + chunk->length + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
}

void watch_begin(struct thread *thread, uint64_t ticks)
{
    struct watch *watch = &thread->watch;
    watch->is_open = true;
    watch->is_undecided = filters.wanted.slow_ns != 0;
    watch->is_inherited = false;
    watch->start_ticks = ticks;
    watch->held_size = 0;
    image_note_condition(CONDITION_HAS_WATCHED);
}

static bool is_slow(const struct watch *watch, uint64_t ticks)
{
    return ticks > watch->start_ticks && ticks - watch->start_ticks >= timebase_ticks_in(filters.wanted.slow_ns);
}

void watch_keep(struct thread *thread)
{
    struct watch *watch = &thread->watch;
    if (!watch->is_undecided)
        return;
    os_critical_enter();
    for (size_t at = 0; at < watch->held_size;) {
        struct block_header *chunk = (struct block_header *)(void *)(watch->held + at);
        at += room_for(chunk);
        ring_append(thread->serial, chunk, block_payload(chunk), chunk->length);
    }
    watch->is_undecided = false;
    os_critical_leave();
}

static bool make_room(struct watch *watch, size_t size)
{
    if (watch->held_size + size <= watch->held_capacity)
        return true;
    size_t capacity = 2 * (watch->held_capacity ? watch->held_capacity : MAX_THREAD_BUFFER_SIZE);
    uint8_t *moved = capacity <= MAX_HELD_SIZE ? os_remap(watch->held, watch->held_capacity, capacity) : NULL;
    if (moved) {
        watch->held = moved;
        watch->held_capacity = capacity;
    }
    return moved != NULL;
}

bool watch_holds_back(struct thread *thread, const struct block_header *chunk)
{
    struct watch *watch = &thread->watch;
    if (is_slow(watch, chunk->clock.ticks) || !make_room(watch, room_for(chunk))) {
        watch_keep(thread);
        return false;
    }
    memcpy(watch->held + watch->held_size, chunk, sizeof *chunk);
    memcpy(watch->held + watch->held_size + sizeof *chunk, block_payload(thread->calls.buffer.header), chunk->length);
    watch->held_size += room_for(chunk);
    return true;
}

static void restore_first_chunk(struct thread *thread)
{
    struct block_header *held = (struct block_header *)(void *)thread->watch.held;
    struct block_header *header = thread->calls.buffer.header;
    STORE_RELEASE(header->length, 0);
    SIGNAL_FENCE();
    header->sequence = held->sequence;
    header->depth = held->depth;
    header->base_ticks = held->base_ticks;
    memcpy(block_payload(header), block_payload(held), held->length);
}

bool watch_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks)
{
    struct watch *watch = &thread->watch;
    bool is_quick = watch->is_undecided && !is_slow(watch, ticks);
    if (!watch->is_inherited)
        image_count_watched_call(!is_quick);
    /* The counts are written with each slow call, so that they are up to date if the process is then killed. */
    if (!is_quick)
        dropped_calls_write(thread);
    bool is_dropped = is_quick && !dropped_calls_add(thread, span, ticks, how == SPAN_RETURNED);
    span->filtering.may_rewind &= !is_quick; /* --min-duration must not remove an example */
    if (!is_dropped)
        watch_keep(thread);
    else if (watch->held_size)
        restore_first_chunk(thread);
    watch->is_open = watch->is_undecided = false;
    return is_dropped;
}
