/* Reads a thread's chunks in order, and hands each record to replay_spans.c or replay_samples.c. */
#include "tool/replay/replay_state.h"

#include "tool/replay/dropped_calls.h"
#include "tool/replay/typing.h"

void *replay_resolve_address(struct thread_replay *replay, uint64_t address, bool is_function)
{
    struct process_replay *shared = replay->shared;
    const struct recorded_module *module =
        process_find_module(shared->process, address - !is_function, replay->origin_ns + replay->now_ns);
    struct location *location = names_location(shared->names, module, address, is_function);
    void *result = is_function ? (void *)names_function_label(shared->names, location) : location;
    /* Do not cache a failure: a library may be loaded at this address later. */
    if (module)
        pair_map_put(&shared->addresses, address, replay->next_unload_ns << 1 | is_function, result);
    return result;
}

static inline bool is_of_heap(const struct record *record)
{
    return record->kind == RECORD_ALLOCATION || record->kind == RECORD_FREE;
}

static OS_ALWAYS_INLINE void apply(struct thread_replay *replay, const struct record *record)
{
    if (record->kind == RECORD_ALLOCATION)
        replay_allocation(replay, record);
    else if (record->kind == RECORD_FREE)
        replay_free(replay, record->freed_id);
    else
        replay_span_record(replay, record);
}

/* Records were lost, so it is unknown which spans are still open. End them all. */
static void note_gap(struct thread_replay *replay, const struct source *source)
{
    if (source == &replay->calls)
        replay_end_spans(replay, 0, SPAN_CUT);
}

static const uint8_t *load_payload(struct thread_replay *replay, struct source *source, const struct block_entry *chunk)
{
    replay->shared->bytes_read += chunk->header.length;
    if (chunk->payload)
        return chunk->payload;
    if (source->buffer_size < chunk->header.length) {
        source->buffer_size = chunk->header.length;
        source->buffer = g_realloc(source->buffer, source->buffer_size);
    }
    return process_read_chunk(replay->shared->process, chunk, source->buffer) ? source->buffer : NULL;
}

static bool start_next_chunk(struct thread_replay *replay, struct source *source)
{
    struct totals *totals = &replay->thread->totals;
    if (source->reader.is_malformed || replay->depth == MAX_CALL_DEPTH) {
        totals->lost_chunks++;
        note_gap(replay, replay->depth == MAX_CALL_DEPTH ? &replay->calls : source);
    }
    record_reader_start(&source->reader, (const uint8_t *)"", 0, 0);
    while (source->next_chunk < source->chunks->len) {
        const struct block_entry *before = source->next_chunk ? source->chunks->pdata[source->next_chunk - 1] : NULL;
        const struct block_entry *chunk = source->chunks->pdata[source->next_chunk++];
        bool was_held_back = source == &replay->calls && source->next_chunk == source->chunks->len &&
                             replay->shared->process->file.header.filter.slow_ns;
        const uint8_t *payload = load_payload(replay, source, chunk);
        if (!payload) {
            totals->lost_chunks++;
            note_gap(replay, source);
            continue;
        }
        if (chunk->header.sequence != (before ? before->header.sequence + 1 : 0)) {
            /* Chunks that a ring dropped do not count as damage. */
            if (chunk->header.base_ticks >= replay->shared->process->cut.end.ticks &&
                (before || !replay->shared->process->cut.end.ticks))
                ++*(was_held_back ? &totals->unfinished_watches : &totals->lost_chunks);
            note_gap(replay, source);
        }
        if (source == &replay->calls) {
            replay_end_spans(replay, chunk->header.depth, SPAN_UNWOUND);
            replay->hidden_depth = chunk->header.depth - replay->depth;
        }
        replay->known_frames = 0;
        record_reader_start(&source->reader, payload, chunk->header.length, chunk->header.base_ticks);
        return true;
    }
    return false;
}

static void release_replay(struct thread_replay *replay)
{
    replay_release_samples(replay);
    if (replay->sample_stream)
        g_free(replay->sample_stream->buffer);
    g_free(replay->sample_stream);
    g_clear_pointer(&replay->examples, g_array_unref);
    g_free(replay->open);
    g_free(replay->calls.buffer);
    g_free(replay);
}

static void finish(struct thread_replay *replay)
{
    struct recorded_thread *thread = replay->thread;
    if (replay->is_before_window)
        replay_enter_window(replay);
    for (uint32_t i = replay->depth; i-- > 0;) {
        const struct label *label = replay->open[i].span.label;
        if (label && thread->open_count++ < MAX_OPEN_CALLS_KEPT)
            thread->open_calls[thread->open_count - 1] = intern(label->name.data);
    }
    if (replay->depth > 0)
        replay->now_ns = MAX(replay->now_ns, thread->process->end_ns);
    replay_end_spans(replay, 0, SPAN_CUT);
    thread->end_ns = replay->now_ns;
    if (replay->visitor->end_thread)
        replay->visitor->end_thread(replay->visitor->context, thread);
    release_replay(replay);
}

static void start_source(struct source *source, const GPtrArray *chunks)
{
    memset(source, 0, offsetof(struct source, reader));
    source->chunks = chunks;
    record_reader_start(&source->reader, (const uint8_t *)"", 0, 0);
}

static struct thread_replay *new_replay(struct process_replay *shared, const GPtrArray *chunks)
{
    struct thread_replay *replay = g_malloc(sizeof *replay);
    memset(replay, 0, offsetof(struct thread_replay, calls));
    replay->shared = shared;
    replay->origin_ns = shared->process->capture->origin_ns;
    replay->tag_evidence = intern(TAG_EVIDENCE);
    start_source(&replay->calls, chunks);
    return replay;
}

void process_replay_start(struct process_replay *shared)
{
    struct thread_replay *replay = new_replay(shared, NULL);
    replay_listed_samples(replay);
    release_replay(replay);
}

struct thread_replay *thread_replay_new(struct process_replay *shared, struct recorded_thread *thread)
{
    static const struct visitor null_visitor;
    struct thread_replay *replay = new_replay(shared, thread->chunks);
    replay->thread = thread;
    replay->is_before_window = shared->process->cut.end.ticks != 0;
    replay->visitor = replay->is_before_window ? &null_visitor : shared->visitor;
    bool needs_each_call = !shared->visitor->whole_calls && (shared->visitor->begin || shared->visitor->end);
    replay->run_calls = needs_each_call ? replay_short_records : replay_whole_calls;
    replay->now_ns = thread->start_ns;
    replay->is_inheriting = (shared->process->file.header.flags & IMAGE_FORKED) && !replay->is_before_window;
    replay->is_at_fork = replay->is_inheriting && thread->has_forked;
    replay->examples = dropped_calls_examples(thread);
    if (thread->sample_chunks->len > 0)
        start_source(replay->sample_stream = g_malloc(sizeof *replay->sample_stream), thread->sample_chunks);
    thread->totals = (struct totals){0};
    thread->open_count = 0;
    return replay;
}

static bool peek(struct thread_replay *replay, struct source *source)
{
    while (source && !source->has_pending) {
        source->has_pending = replay->depth < MAX_CALL_DEPTH && record_read(&source->reader, &source->pending);
        if (!source->has_pending && !start_next_chunk(replay, source))
            return false;
    }
    return source != NULL;
}

/* With a coarse clock, a sample can have the same tick as the begin or end of its call. Ties put it inside the call. */
static struct source *earliest_source(struct thread_replay *replay)
{
    bool has_sample = peek(replay, replay->sample_stream);
    if (!peek(replay, &replay->calls))
        return has_sample ? replay->sample_stream : NULL;
    const struct record *call = &replay->calls.pending;
    return has_sample && replay->sample_stream->pending.ticks < call->ticks + (call->kind == RECORD_END)
               ? replay->sample_stream
               : &replay->calls;
}

/* The slow path, one record at a time: for a thread with a sample stream, and for records before a ring's window. */
static bool run_slow(struct thread_replay *replay, uint64_t horizon_ns, uint64_t *next_ns)
{
    for (struct source *source; (source = earliest_source(replay));) {
        if (replay->is_before_window && source->pending.ticks >= replay->shared->process->cut.end.ticks)
            replay_enter_window(replay);
        *next_ns = advance_to(replay, source->pending.ticks);
        if ((*next_ns > horizon_ns && is_of_heap(&source->pending)) || replay->shared->bytes_read ||
            (!replay->sample_stream && !replay->is_before_window))
            return true;
        source->has_pending = false;
        apply(replay, &source->pending);
    }
    finish(replay);
    return false;
}

/* The library records the spans that were open at a fork at the child's first event, all with one time. They resume
 * at the thread's start instead. Returns the time of the next record. */
static uint64_t resume_inherited_spans(struct thread_replay *replay)
{
    struct source *calls = &replay->calls;
    const struct record *record = &calls->pending;
    /* A hidden span is the base of a fiber, which the child may have switched to long after the fork. */
    if (peek(replay, calls) && (record->kind != RECORD_REENTER || record->function)) {
        for (uint64_t ticks = record->ticks; peek(replay, calls) && record->ticks == ticks &&
                                             (record->kind == RECORD_REENTER || record->kind == RECORD_REBEGIN);) {
            calls->has_pending = false;
            advance_to(replay, ticks); /* their modules may not be known any earlier */
            replay_span_record(replay, record);
        }
    }
    replay->is_at_fork = false;
    const struct source *next = earliest_source(replay);
    return next ? advance_to(replay, next->pending.ticks) : replay->now_ns;
}

bool thread_replay_run(struct thread_replay *replay, uint64_t horizon_ns, uint64_t *next_ns)
{
    if (G_UNLIKELY(replay->is_at_fork)) {
        *next_ns = resume_inherited_spans(replay);
        return true;
    }
    if (G_UNLIKELY(replay->sample_stream || replay->is_before_window))
        return run_slow(replay, horizon_ns, next_ns);
    struct source *source = &replay->calls;
    struct record record;
    bool is_pending = source->has_pending;
    if (is_pending)
        record = source->pending;
    source->has_pending = false;
    for (; is_pending || (replay->depth < MAX_CALL_DEPTH && record_read(&source->reader, &record));
         is_pending = false) {
        uint64_t now_ns = advance_to(replay, record.ticks);
        if (G_UNLIKELY(now_ns > horizon_ns) && !is_pending && is_of_heap(&record)) {
            source->pending = record;
            source->has_pending = true;
            *next_ns = now_ns;
            return true;
        }
        apply(replay, &record);
        if (is_of_heap(&record))
            replay_short_samples(replay, horizon_ns);
        if (replay->depth > 0)
            replay->run_calls(replay);
    }
    *next_ns = replay->now_ns;
    if (start_next_chunk(replay, source))
        return true;
    finish(replay);
    return false;
}
