/* Replays a thread's samples and frees. */
#include "tool/replay/replay_state.h"

#include "tool/capture/formatting.h"
#include "tool/capture/short_samples.h"
#include "tool/capture/threads.h"
#include "tool/replay/hidden_allocator.h"
#include "tool/replay/inheritance.h"
#include "tool/replay/typing.h"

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

static void describe(struct thread_replay *replay, const struct record *record, struct sample *sample)
{
    const struct sample_record *recorded = &record->allocation.sample;
    /* Assigned field by field: for an initializer, gcc first clears the struct with an instruction that has a high
     * start-up cost. */
    sample->user = NULL;
    sample->time_ns = replay->now_ns;
    sample->address = recorded->address;
    sample->size = recorded->size;
    sample->weight = recorded->probability == 1 ? 1 : 1 / recorded->probability;
    sample->flags = recorded->flags & SAMPLE_PUBLIC_FLAGS;
    sample->thread = replay->thread;
    sample->stack = intern_stack(replay, record);
    sample->type = intern_again(&replay->last_type, recorded->type);
    sample->evidence = NULL;
    sample->pool = intern_again(&replay->last_pool, recorded->pool);
    sample->task = recorded->task;
    sample->holder = replay->shared->process;
    if (G_UNLIKELY(sample_kind(sample) == MEMORY_MAPPING))
        notice_mapping(replay->shared->process, sample);
    else if (sample->type)
        sample->evidence = replay->tag_evidence;
    else if (sample_kind(sample) == MEMORY_HEAP && !replay->shared->visitor->ignores_types)
        typing_infer(replay->shared->names, sample);
}

/* Returns a shared sample that now holds `sample`. The replay keeps the reference, until its next call at least. */
static struct shared_sample *share(struct thread_replay *replay, const struct sample *sample)
{
    uint64_t hash = ((uintptr_t)sample->stack + ((uintptr_t)sample->type << 7)) * UINT64_C(0x9e3779b97f4a7c15);
    struct shared_sample **recent = &replay->recent_samples[(hash >> 32) % RECENT_SAMPLES];
    if (*recent && shared_sample_fits(*recent, sample)) {
        (*recent)->sample = *sample;
    } else {
        shared_sample_release(*recent);
        *recent = shared_sample_new(sample);
    }
    return *recent;
}

static void set_numbered(struct thread_replay *replay, uint32_t number, struct shared_sample *shared)
{
    if (!replay->numbered_samples)
        replay->numbered_samples = g_new(struct shared_sample *, STACK_NUMBERS);
    while (replay->numbered_count <= number)
        replay->numbered_samples[replay->numbered_count++] = NULL;
    shared->references++;
    shared_sample_release(replay->numbered_samples[number]);
    replay->numbered_samples[number] = shared;
}

void replay_release_samples(struct thread_replay *replay)
{
    for (size_t i = 0; i < RECENT_SAMPLES; i++)
        shared_sample_release(replay->recent_samples[i]);
    for (size_t i = 0; i < replay->numbered_count; i++)
        shared_sample_release(replay->numbered_samples[i]);
    g_free((void *)replay->numbered_samples);
}

static OS_ALWAYS_INLINE void count_sample(struct totals *totals, const struct sample *sample)
{
    if (G_LIKELY(sample->flags == 0)) {
        totals->samples++;
        totals->count += sample->weight;
        totals->bytes += sample->weight * (double)sample->size;
        return;
    }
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

static OS_ALWAYS_INLINE void release(struct thread_replay *replay, uint64_t id, struct sample *sample)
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

/* Visits the sample that `held` holds, and makes it live. */
static OS_ALWAYS_INLINE void add_live(struct process_replay *shared, uint64_t id, struct shared_sample *held)
{
    if (shared->visitor->allocate)
        shared->visitor->allocate(shared->visitor->context, &held->sample);
    if (shared->visitor->ignores_frees)
        return;
    shared->known_bytes += known_bytes(&held->sample);
    shared->process->most_known_bytes = MAX(shared->process->most_known_bytes, shared->known_bytes);
    sample_table_add(&shared->live, id, held);
}

static OS_ALWAYS_INLINE void allocate(struct thread_replay *replay, uint64_t id, struct shared_sample *held)
{
    struct process_replay *shared = replay->shared;
    if (G_LIKELY(!(held->sample.flags & SAMPLE_CARRIED))) {
        replay->thread->has_events = true;
        count_sample(&replay->thread->totals, &held->sample);
    }
    if (replay->depth > 0)
        replay_check_calls(replay, &held->sample);
    add_live(shared, id, held);
    if (G_UNLIKELY(shared->early_frees.count) && pair_map_take(&shared->early_frees, id, 0))
        release(replay, id, sample_table_take(&shared->live, id));
}

/* An array's type has its length in it, so it can change with the size. */
static OS_NOINLINE struct shared_sample *retype(struct thread_replay *replay, uint32_t number, uint64_t size)
{
    struct shared_sample *held = replay->numbered_samples[number];
    struct sample resized = held->sample;
    resized.size = size;
    resized.type = resized.evidence = NULL;
    typing_infer(replay->shared->names, &resized);
    if (resized.type != held->sample.type)
        set_numbered(replay, number, held = share(replay, &resized));
    return held;
}

static OS_ALWAYS_INLINE void repeat(struct thread_replay *replay, uint64_t id, uint32_t number,
                                    struct block_extent block)
{
    struct shared_sample *held = G_LIKELY(number < replay->numbered_count) ? replay->numbered_samples[number] : NULL;
    if (G_UNLIKELY(!held)) /* the library numbers no stacks under a ring, so the capture is damaged */
        return;
    if (block.size != held->sample.size && !replay->shared->visitor->ignores_types)
        held = retype(replay, number, block.size);
    held->sample.user = NULL;
    held->sample.time_ns = replay->now_ns;
    held->sample.address = block.address;
    held->sample.size = block.size;
    allocate(replay, id, held);
}

void replay_allocation(struct thread_replay *replay, const struct record *record)
{
    struct process_replay *shared = replay->shared;
    const struct sample_record *recorded = &record->allocation.sample;
    uint64_t id = recorded->id;
    if (record->allocation.is_repeat) {
        repeat(replay, id, record->allocation.stack_number, (struct block_extent){recorded->address, recorded->size});
        return;
    }
    /* A sample from before the ring's cut counts only if it is in the live list, because the frees of the others may
     * have been dropped. */
    const struct cut_note *cut = &shared->process->cut;
    bool is_known =
        (G_UNLIKELY(cut->begin_ticks) && (record->ticks < cut->begin_ticks || pair_map_get(&shared->listed, id, 0))) ||
        (G_UNLIKELY(recorded->flags & SAMPLE_CARRIED) && is_repeated(replay, recorded));
    if (is_known) {
        if (replay->last_free_is_ignored && (recorded->flags & SAMPLE_CARRIED))
            pair_map_put(&shared->ignored_parts, id, 0, shared);
        replay->known_frames = 0;
        return;
    }
    struct sample sample;
    describe(replay, record, &sample);
    sample.flags |= replay->is_before_window ? SAMPLE_CARRIED : 0;
    struct shared_sample *held = share(replay, &sample);
    if (recorded->flags & SAMPLE_NUMBERED)
        set_numbered(replay, record->allocation.stack_number, held);
    allocate(replay, id, held);
}

static OS_NOINLINE void free_unknown(struct thread_replay *replay, uint64_t id)
{
    struct process_replay *shared = replay->shared;
    if (inheritance_covers(shared, id))
        replay->last_free_is_ignored = !inheritance_note_free(shared, id, replay->thread, replay->now_ns);
    else if (pair_map_take(&shared->ignored_parts, id, 0))
        replay->last_free_is_ignored = true;
    else
        pair_map_put(&shared->early_frees, id, 0, replay);
}

static OS_ALWAYS_INLINE void free_sample(struct thread_replay *replay, uint64_t id)
{
    if (replay->shared->visitor->ignores_frees)
        return;
    struct sample *sample = sample_table_take(&replay->shared->live, id);
    replay->last_free_is_ignored = false;
    if (G_LIKELY(sample))
        release(replay, id, sample);
    else
        free_unknown(replay, id);
}

void replay_free(struct thread_replay *replay, uint64_t id)
{
    free_sample(replay, id);
}

void replay_short_samples(struct thread_replay *replay, uint64_t horizon_ns)
{
    struct record_reader *reader = &replay->calls.reader;
    const uint8_t *at = reader->next;
    while (reader->end - at >= SHORT_SAMPLE_READ_SIZE && is_short_sample(at)) {
        uint32_t elapsed = short_sample_ticks(at), number = short_sample_number(at);
        if (G_UNLIKELY(elapsed == SHORT_TICKS_FOLLOW) || advance_to(replay, reader->state.ticks + elapsed) > horizon_ns)
            break;
        if (is_short_free(at)) {
            at += short_free_decode(reader, at);
            free_sample(replay, reader->state.freed_id);
        } else if (G_LIKELY(number < reader->numbered_stacks)) {
            at += short_allocation_decode(reader, at);
            repeat(replay, reader->state.sample_id, number, reader->last_blocks[number]);
        } else {
            break;
        }
        reader->state.ticks += elapsed;
    }
    reader->next = at;
}

struct listed_sample {
    uint64_t id;
    struct sample sample;
};

static void read_listed(struct thread_replay *replay, const struct block_entry *block, GArray *samples)
{
    struct process_replay *shared = replay->shared;
    struct record_reader *reader = &replay->calls.reader;
    record_reader_start(reader, block->payload, block->header.length, 0);
    for (struct record origin, record; record_read(reader, &origin) && origin.kind == RECORD_ORIGIN &&
                                       record_read(reader, &record) && record.kind == RECORD_ALLOCATION &&
                                       !record.allocation.is_repeat;) {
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
        struct listed_sample listed = {.id = id};
        describe(replay, &record, &listed.sample);
        listed.sample.flags |= SAMPLE_CARRIED;
        g_array_append_val(samples, listed);
    }
}

static int compare_times(const void *first, const void *second)
{
    uint64_t a = ((const struct listed_sample *)first)->sample.time_ns;
    uint64_t b = ((const struct listed_sample *)second)->sample.time_ns;
    return (a > b) - (a < b);
}

void replay_listed_samples(struct thread_replay *replay)
{
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(struct listed_sample));
    EACH_BLOCK (block, replay->shared->process)
        if (block->header.kind == BLOCK_LIVE)
            read_listed(replay, block, samples);
    inheritance_drop_unlisted(replay->shared);
    g_array_sort(samples, compare_times);
    for (guint i = 0; i < samples->len; i++) {
        const struct listed_sample *listed = &g_array_index(samples, struct listed_sample, i);
        add_live(replay->shared, listed->id, share(replay, &listed->sample));
    }
}
