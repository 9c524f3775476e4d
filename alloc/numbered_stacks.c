#include "alloc/numbered_stacks.h"

#include "alloc/sample_log.h"
#include "format/short_samples.h"
#include "os/critical.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/stream.h"

/* Kept with each stack in the thread's table. */
struct numbered_stack {
    uint64_t id, task; /* of the sample that gave it its number */
    uint64_t number;
    struct block_extent last_block;
};
_Static_assert(sizeof(struct numbered_stack) == STACK_USER_WORDS * sizeof(uint64_t), "it fills the user's words");

static OS_ALWAYS_INLINE void track(struct thread *thread, struct block_extent block, uint64_t id)
{
    uint32_t serial = image_heap_serial(thread->serial);
    uint64_t replaced;
    if (!shadow_put(serial, block.address, block.size, id, &replaced))
        sample_log_track_token(thread, block.address, id);
    else if (UNLIKELY(replaced || (replaced = sample_log_take_from_table(serial, block.address))))
        sample_log_end_replaced(thread, block.address, replaced);
}

uint64_t numbered_stacks_write(struct thread *thread, struct sample_record *sample, const struct cpu_frame *from)
{
    struct block_extent block = {sample->address, sample->size};
    struct known_stack *known =
        record_fits_repeat(block) && !sample->flags
            ? stack_table_add(&thread->stacks, from, &thread->backtrace_cache, &thread->readable)
            : NULL;
    if (known) {
        shadow_open(image_heap_serial(thread->serial), image.last_old_id);
        sample->flags = SAMPLE_NUMBERED;
    }
    track(thread, block, sample->id);
    uint64_t now = sample_log_write(thread, sample).ticks;
    if (known)
        *(struct numbered_stack *)known->user =
            (struct numbered_stack){sample->id, sample->task, record_number_stack(&thread->samples->encoder), block};
    return now;
}

/* Takes the guard, if the thread is recording and nothing has changed since its last event. */
static OS_ALWAYS_INLINE bool enter(struct thread *thread, uintptr_t sp)
{
    if (UNLIKELY(!thread || os_in_critical_section() || !cpu_swap_if(&thread->guard_sp, 0, sp)))
        return false;
    if (LIKELY(thread->noticed_epoch == phase_epoch_fast() && thread->stream && !LOAD_RELAXED(thread->deferred_count)))
        return true;
    guard_release(thread);
    return false;
}

/* The slow path makes room, and reads the gauges. */
static OS_ALWAYS_INLINE bool may_write(const struct thread *thread, uint64_t now, allocator_gauges *ask)
{
    return LIKELY(stream_has_short_room(thread->samples, stream_cursor_of(thread->samples)) &&
                  now < LOAD_RELAXED(gauges_due[ask != NULL]));
}

static OS_ALWAYS_INLINE bool repeat(struct thread *thread, struct block_extent block, uint64_t task,
                                    const struct cpu_frame *from, allocator_gauges *ask)
{
    shadow_prefetch(block.address);
    struct known_stack *known = stack_table_find(&thread->stacks, from, &thread->readable);
    if (UNLIKELY(!known))
        return false;
    sample_log_repair_calls(thread, from);
    uint64_t now = usage_event_time(thread);
    struct numbered_stack *stack = (void *)known->user;
    struct stream_writer *writer = thread->samples;
    struct record_state *encoder = &writer->encoder;
    if (UNLIKELY(stack->id < encoder->first_numbered_id || stack->task != task || !record_fits_repeat(block) ||
                 !may_write(thread, now, ask) || !sample_log_take_id_after(encoder->sample_id)))
        return false;
    struct stream_cursor at = stream_cursor_of(writer);
    uint8_t *end =
        record_put_repeat(stream_cursor_out(at), encoder, now, (uint32_t)stack->number, &stack->last_block, block);
    stream_commit_cursor(writer, stream_cursor_moved(at, end));
    track(thread, block, encoder->sample_id);
    return true;
}

bool numbered_stacks_allocate(struct block_extent block, uint64_t task, const struct cpu_frame *from,
                              allocator_gauges *ask)
{
    struct thread *thread = current_thread;
    if (!enter(thread, from->sp))
        return false;
    bool is_recorded = repeat(thread, block, task, from, ask);
    guard_leave_fast(thread);
    return is_recorded;
}

bool numbered_stacks_free(const void *block, allocator_gauges *ask)
{
    struct thread *thread = current_thread;
    if (!enter(thread, (uintptr_t)__builtin_dwarf_cfa()))
        return false;
    shadow_prefetch((uintptr_t)block);
    uint64_t now = usage_event_time(thread);
    uint64_t id = may_write(thread, now, ask) ? shadow_take(image_heap_serial(thread->serial), (uintptr_t)block) : 0;
    if (LIKELY(id)) {
        struct stream_writer *writer = thread->samples;
        struct stream_cursor at = stream_cursor_of(writer);
        uint8_t *end = record_put_free(stream_cursor_out(at), &writer->encoder, now, id);
        stream_commit_cursor(writer, stream_cursor_moved(at, end));
    }
    guard_release(thread);
    return id != 0;
}
