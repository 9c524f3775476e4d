/* Replays a thread's samples and frees. */
#include "tool/replay/replay_state.h"

#include "tool/capture/formatting.h"
#include "tool/capture/plain_samples.h"
#include "tool/capture/threads.h"
#include "tool/replay/hidden_allocator.h"
#include "tool/replay/inheritance.h"
#include "tool/replay/typing.h"

enum { BATCH_RECORDS = 32 };
/* About what an allocator and the library's tables need for a block, beyond its size. */
enum { BLOCK_OVERHEAD = 64 };

static inline double known_bytes(const struct sample *sample)
{
    return sample->weight * ((double)sample->size + BLOCK_OVERHEAD);
}

static OS_ALWAYS_INLINE const struct stack_node *intern_stack(struct thread_replay *replay, const struct record *record)
{
    const struct sample_record *sample = &record->allocation.sample;
    notice_unloads(replay);
    uint32_t level = MIN(record->allocation.shared_frames, replay->known_frames);
    const struct stack_node *node = level ? replay->nodes[level - 1] : NULL;
    for (; level < sample->frame_count; level++) {
        struct location *location = look_up(replay, sample->frames[sample->frame_count - 1 - level], false);
        replay->nodes[level] = node = names_stack(replay->shared->names, node, location);
    }
    replay->known_frames = sample->frame_count;
    return node;
}

static OS_ALWAYS_INLINE const char *intern_again(const char **last, struct text text)
{
    if (G_LIKELY(text.length == 0))
        return NULL;
    if (!*last || strlen(*last) != text.length || memcmp(*last, text.data, text.length) != 0)
        *last = intern_printable(text);
    return *last;
}

static void notice_mapping(struct process *process, const struct sample *sample)
{
    if (!process->hidden_allocator)
        process->hidden_allocator = hidden_allocator_in(sample->stack);
}

static OS_ALWAYS_INLINE void describe(struct thread_replay *replay, const struct record *record, struct sample *sample)
{
    const struct sample_record *recorded = &record->allocation.sample;
    /* Assigned field by field: for an initializer, gcc first clears the struct with an instruction that has a high
     * start-up cost. */
    sample->user = NULL;
    sample->time_ns = replay->now_ns;
    sample->address = recorded->address;
    sample->size = recorded->size;
    sample->weight = recorded->probability == 1 ? 1 : 1 / recorded->probability;
    sample->flags = recorded->flags;
    sample->thread = replay->thread;
    sample->stack = intern_stack(replay, record);
    sample->type = intern_again(&replay->last_type, recorded->type);
    sample->evidence = NULL;
    sample->pool = intern_again(&replay->last_pool, recorded->pool);
    sample->task = recorded->task;
    sample->holder = replay->shared->process;
    struct process_replay *shared = replay->shared;
    shared->known_bytes += known_bytes(sample);
    shared->process->most_known_bytes = MAX(shared->process->most_known_bytes, shared->known_bytes);
    if (G_UNLIKELY(sample_kind(sample) == MEMORY_MAPPING))
        notice_mapping(shared->process, sample);
    else if (sample->type)
        sample->evidence = replay->tag_evidence;
    else if (sample_kind(sample) == MEMORY_HEAP && !replay->shared->visitor->ignores_types)
        typing_infer(replay->shared->names, sample);
}

static void count_sample(struct totals *totals, const struct sample *sample)
{
    totals->deep_stacks += (sample->flags & SAMPLE_STACK_TOO_DEEP) != 0;
    totals->broken_stacks += (sample->flags & SAMPLE_STACK_BROKEN) != 0;
    totals->mappings += sample_kind(sample) == MEMORY_MAPPING;
    totals->samples += sample_kind(sample) != MEMORY_MAPPING;
    totals->custom_samples += sample_kind(sample) == MEMORY_POOL;
    if (sample_kind(sample) == MEMORY_HEAP) {
        totals->count += sample->weight;
        totals->bytes += sample->weight * (double)sample->size;
    }
}

static void release(struct thread_replay *replay, uint64_t id, struct sample *sample)
{
    replay->shared->known_bytes -= known_bytes(sample);
    if (G_UNLIKELY(replay->shared->process->ancestry.heirs)) {
        inheritance_release(replay->shared, id, sample, replay->thread, replay->now_ns);
        return;
    }
    const struct visitor *visitor = replay->shared->visitor;
    replay->thread->totals.frees += sample_kind(sample) != MEMORY_MAPPING;
    if (visitor->free)
        visitor->free(visitor->context, sample, replay->thread, MAX(replay->now_ns, sample->time_ns));
}

/* Whether a record with SAMPLE_CARRIED stands for a block that is counted already. After a failed realloc the library
 * writes the block again, in case it was out of the live table while a ring's list was made. And what munmap leaves of
 * a mapping that stays the parent's is the parent's too. */
static bool is_repeated(const struct thread_replay *replay, const struct sample_record *sample)
{
    return sample_table_holds(&replay->shared->live, sample->id) || inheritance_covers(replay->shared, sample->id) ||
           ((sample->flags & SAMPLE_MAPPING) && replay->last_free_is_ignored);
}

void replay_allocation(struct thread_replay *replay, const struct record *record)
{
    struct process_replay *shared = replay->shared;
    const struct cut_note *cut = &shared->process->cut;
    uint64_t id = record->allocation.sample.id;
    /* A sample from before the ring's cut counts only if it is in the live list, because the frees of the others may
     * have been dropped. */
    bool is_known =
        (G_UNLIKELY(cut->begin_ticks) && (record->ticks < cut->begin_ticks || pair_map_get(&shared->listed, id, 0))) ||
        (G_UNLIKELY(record->allocation.sample.flags & SAMPLE_CARRIED) &&
         is_repeated(replay, &record->allocation.sample));
    if (is_known) {
        if (replay->last_free_is_ignored && (record->allocation.sample.flags & SAMPLE_CARRIED))
            pair_map_put(&shared->ignored_parts, id, 0, shared);
        replay->known_frames = 0;
        return;
    }
    struct sample *sample = sample_table_add(&shared->live, id);
    describe(replay, record, sample);
    sample->flags |= replay->is_before_window ? SAMPLE_CARRIED : 0;
    if (G_LIKELY(!(sample->flags & SAMPLE_CARRIED))) {
        replay->thread->has_events = true;
        count_sample(&replay->thread->totals, sample);
    }
    if (replay->depth > 0)
        replay_check_calls(replay, sample);
    if (shared->visitor->allocate)
        shared->visitor->allocate(shared->visitor->context, sample);
    if (G_UNLIKELY(shared->early_frees.count) && pair_map_take(&shared->early_frees, id, 0))
        release(replay, id, sample_table_take(&shared->live, id));
}

void replay_free(struct thread_replay *replay, uint64_t id)
{
    struct process_replay *shared = replay->shared;
    struct sample *sample = sample_table_take(&shared->live, id);
    replay->last_free_is_ignored = false;
    if (sample)
        release(replay, id, sample);
    else if (inheritance_covers(shared, id))
        replay->last_free_is_ignored = !inheritance_note_free(shared, id, replay->thread, replay->now_ns);
    else if (pair_map_take(&shared->ignored_parts, id, 0))
        replay->last_free_is_ignored = true;
    else
        pair_map_put(&shared->early_frees, id, 0, replay);
}

void replay_plain_samples(struct thread_replay *replay, uint64_t horizon_ns)
{
    struct record_reader *reader = &replay->calls.reader;
    const struct sample_table *live = &replay->shared->live;
    struct clock_range clock;
    uint64_t limit_ns = replay->origin_ns + MIN(horizon_ns, MAX_CLOCK_VALUE);
    struct plain_record batch[BATCH_RECORDS];
    if (!clock_range_from(&replay->clock, reader->state.ticks, replay->origin_ns + replay->now_ns, limit_ns, &clock))
        return;
    for (size_t count = BATCH_RECORDS; count == BATCH_RECORDS;) {
        count = plain_records_read(reader, clock.end_tick - 1, batch, BATCH_RECORDS);
        if (count == 0)
            return;
        /* Finding a freed sample costs two cache misses. Prefetching a batch overlaps them. */
        for (size_t i = 0; i < count && live->count > 0; i++)
            __builtin_prefetch(*sample_table_bucket(live, batch[i].id));
        struct record allocation = plain_allocation_model(reader);
        for (const struct plain_record *record = batch; record < batch + count; record++) {
            replay->now_ns = clock_range_ns(&clock, record->ticks) - replay->origin_ns;
            if (record->is_free) {
                replay_free(replay, record->id);
                continue;
            }
            allocation.ticks = record->ticks;
            allocation.allocation.sample.id = record->id;
            allocation.allocation.sample.size = record->size;
            replay_allocation(replay, &allocation);
        }
    }
}

static void read_listed(struct thread_replay *replay, const struct block_entry *block, GPtrArray *samples)
{
    struct process_replay *shared = replay->shared;
    struct record_reader *reader = &replay->calls.reader;
    record_reader_start(reader, block->payload, block->header.length, 0);
    for (struct record origin, record; record_read(reader, &origin) && origin.kind == RECORD_ORIGIN &&
                                       record_read(reader, &record) && record.kind == RECORD_ALLOCATION;) {
        uint64_t id = record.allocation.sample.id;
        pair_map_put(&shared->listed, id, 0, shared);
        if (inheritance_covers(shared, id) && !inheritance_adopts(shared, id)) {
            replay->known_frames = 0;
            continue;
        }
        uint64_t monotonic_ns = clock_map_ns(shared->process->clock, &replay->clock, origin.origin.ticks);
        replay->thread = threads_find(shared->process, origin.origin.stream);
        replay->now_ns = MIN(capture_time(shared->process->capture, monotonic_ns), shared->process->kept_from_ns);
        replay->next_unload_ns = 0; /* the list is not sorted by time */
        struct sample *sample = sample_table_add(&shared->live, id);
        describe(replay, &record, sample);
        sample->flags |= SAMPLE_CARRIED;
        g_ptr_array_add(samples, sample);
    }
}

static int compare_times(const void *first, const void *second)
{
    uint64_t a = (*(const struct sample *const *)first)->time_ns;
    uint64_t b = (*(const struct sample *const *)second)->time_ns;
    return (a > b) - (a < b);
}

void replay_listed_samples(struct thread_replay *replay)
{
    const struct visitor *visitor = replay->shared->visitor;
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    EACH_BLOCK (block, replay->shared->process)
        if (block->header.kind == BLOCK_LIVE)
            read_listed(replay, block, samples);
    inheritance_drop_unlisted(replay->shared);
    g_ptr_array_sort(samples, compare_times);
    EACH_POINTER (struct sample, sample, samples)
        if (visitor->allocate)
            visitor->allocate(visitor->context, sample);
}
