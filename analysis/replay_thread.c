#include "analysis/replay_thread.h"

#include <fcntl.h>

#include "analysis/process.h"
#include "analysis/typing.h"
#include "analysis/wording.h"

enum { RECENT_FUNCTIONS = 256, BATCH_CALLS = 512 };

/* The stack of a thread as the runtime had it. A span with no label is not shown: it marks a fiber, or it began
 * in a chunk that is lost. */
struct open_entry {
    struct span span;
    void *owned; /* the args, and the label if it was not interned */
};

struct thread_replay {
    struct process_replay *shared;
    struct recorded_thread *thread;
    const struct visitor *visitor;
    void (*run_calls)(struct thread_replay *replay);
    uint64_t origin_ns, now_ns;
    struct clock_segment clock;
    uint64_t next_unload_ns; /* CLOCK_MONOTONIC; what is known of addresses holds until then */

    guint next_chunk;
    uint8_t *buffer;
    size_t buffer_size;
    bool has_pending;
    struct record pending;

    struct open_entry *open;
    uint32_t depth, capacity;
    uint32_t hidden_depth; /* of unshown spans under all of `open` */

    struct recent_function {
        uint64_t address;
        const struct label *label;
    } recent_functions[RECENT_FUNCTIONS];
    const char *last_type, *tag_evidence;
    uint32_t known_frames;
    const struct stack_node *nodes[MAX_BACKTRACE_FRAMES]; /* of the last sample, outermost first */
    struct record_reader reader;
};

static OS_ALWAYS_INLINE uint64_t advance_to(struct thread_replay *replay, uint64_t ticks)
{
    uint64_t monotonic_ns = clock_map_ns(replay->shared->process->clock, &replay->clock, ticks);
    return replay->now_ns = MAX(monotonic_ns, replay->origin_ns + replay->now_ns) - replay->origin_ns;
}

static inline void notice_unloads(struct thread_replay *replay)
{
    if (G_UNLIKELY(replay->origin_ns + replay->now_ns >= replay->next_unload_ns)) {
        replay->next_unload_ns = process_next_unload(replay->shared->process, replay->origin_ns + replay->now_ns);
        replay->known_frames = 0;
        memset(replay->recent_functions, 0, sizeof replay->recent_functions);
    }
}

static void *resolve_address(struct thread_replay *replay, uint64_t address, bool is_function)
{
    struct process_replay *shared = replay->shared;
    const struct recorded_module *module =
        process_find_module(shared->process, address - !is_function, replay->origin_ns + replay->now_ns);
    struct location *location = names_location(shared->names, module, address, is_function);
    void *result = is_function ? (void *)names_function_label(shared->names, location) : location;
    /* A library may yet be loaded where there was none. */
    if (module)
        pair_map_put(&shared->addresses, address, replay->next_unload_ns << 1 | is_function, result);
    return result;
}

static OS_ALWAYS_INLINE void *look_up(struct thread_replay *replay, uint64_t address, bool is_function)
{
    void *known = pair_map_get(&replay->shared->addresses, address, replay->next_unload_ns << 1 | is_function);
    return G_LIKELY(known) ? known : resolve_address(replay, address, is_function);
}

/* Address 0, which an empty entry has, is the span that is not shown. */
static OS_ALWAYS_INLINE const struct label *label_of(struct thread_replay *replay, uint64_t function)
{
    struct recent_function *recent = &replay->recent_functions[function / 16 % RECENT_FUNCTIONS];
    if (G_UNLIKELY(recent->address != function))
        *recent = (struct recent_function){function, function ? look_up(replay, function, true) : NULL};
    return recent->label;
}

static inline void announce_begin(struct thread_replay *replay, const struct span *span)
{
    if (span->label && replay->visitor->begin)
        replay->visitor->begin(replay->visitor->context, replay->thread, span);
}

static inline void announce_end(struct thread_replay *replay, const struct span *span, enum span_end how)
{
    if (span->label && replay->visitor->end)
        replay->visitor->end(replay->visitor->context, replay->thread, span, replay->now_ns, how);
}

static OS_ALWAYS_INLINE void push(struct thread_replay *replay, const struct label *label, struct text args,
                                  void *owned, enum span_origin origin)
{
    if (G_UNLIKELY(replay->depth == replay->capacity)) {
        replay->capacity = MAX(2 * replay->capacity, 64);
        replay->open = g_renew(struct open_entry, replay->open, replay->capacity);
    }
    struct open_entry *entry = &replay->open[replay->depth++];
    *entry = (struct open_entry){{label, args, replay->now_ns, origin}, owned};
    replay->thread->totals.calls += origin == ORIGIN_NEW;
    replay->thread->has_events |= label != NULL;
    announce_begin(replay, &entry->span);
}

static OS_ALWAYS_INLINE void pop(struct thread_replay *replay, enum span_end how)
{
    struct open_entry *entry = &replay->open[--replay->depth];
    announce_end(replay, &entry->span, how);
    if (G_UNLIKELY(entry->owned))
        g_free(entry->owned);
}

/* Ends a span under others, which are split in two so that the timeline stays nested. */
static void end_beneath(struct thread_replay *replay, uint32_t above, enum span_end how)
{
    if (above >= replay->depth) {
        replay->hidden_depth -= replay->hidden_depth > 0;
        return;
    }
    uint32_t top = replay->depth;
    for (uint32_t i = 0; i < above; i++)
        announce_end(replay, &replay->open[--replay->depth].span, SPAN_SPLIT);
    pop(replay, how);
    for (uint32_t i = top - above; i < top; i++)
        push(replay, replay->open[i].span.label, replay->open[i].span.args, replay->open[i].owned, ORIGIN_SPLIT);
}

static void begin_named(struct thread_replay *replay, const struct record *record)
{
    const struct label *label;
    struct text args;
    void *owned = names_describe_span(replay->shared->names, record->begin.name, record->begin.args, &label, &args);
    push(replay, label, args, owned, record->kind == RECORD_REBEGIN ? ORIGIN_RESUMED : ORIGIN_NEW);
}

static void show_stall(struct thread_replay *replay, const struct record *record)
{
    struct span span = {names_span_label(replay->shared->names, LABEL_STALL, text_of(STALL_NAME)), text_of(""),
                        replay->now_ns, ORIGIN_NEW};
    replay->thread->has_events = true;
    announce_begin(replay, &span);
    replay->thread->totals.stall_ns += advance_to(replay, record->ticks + record->stall_ticks) - span.begin_ns;
    announce_end(replay, &span, SPAN_RETURNED);
}

/* DWARF may have a plain name where the symbol table has a qualified one, so a part of the name is enough. */
static bool is_among(const struct label *label, const struct source_frame *frames, uint32_t count)
{
    bool is_found = !label->location || location_frames(label->location, NULL)->is_unnamed;
    for (uint32_t i = 0; i + 1 < count && !is_found; i++)
        is_found = frames[i].is_unnamed || strstr(label->name.data, frames[i].function);
    return is_found;
}

/* Ends the inlined calls that the position is not inside. They stay on the stack unseen, as the runtime has them. */
static void judge_position(struct thread_replay *replay, const struct record *record)
{
    uint32_t count;
    notice_unloads(replay);
    const struct source_frame *frames = location_frames(look_up(replay, record->position.address, false), &count);
    if (frames[count - 1].signature == SIGNATURE_UNKNOWN) /* there is no debug information */
        return;
    for (uint32_t i = 1; i <= MIN(record->position.inlined, replay->depth); i++) {
        struct span *span = &replay->open[replay->depth - i].span;
        if (span->label && is_among(span->label, frames, count))
            return;
        announce_end(replay, span, SPAN_UNWOUND);
        span->label = NULL;
    }
}

static const struct stack_node *intern_stack(struct thread_replay *replay, const struct record *record)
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

static const char *intern_type(struct thread_replay *replay, struct text type)
{
    if (type.length == 0)
        return NULL;
    if (!replay->last_type || strlen(replay->last_type) != type.length ||
        memcmp(replay->last_type, type.data, type.length) != 0)
        replay->last_type = intern_printable(type);
    return replay->last_type;
}

static void count_sample(struct totals *totals, const struct sample *sample)
{
    totals->samples++;
    totals->deep_stacks += (sample->flags & SAMPLE_STACK_TOO_DEEP) != 0;
    totals->broken_stacks += (sample->flags & SAMPLE_STACK_BROKEN) != 0;
    if (sample->flags & SAMPLE_CUSTOM) {
        totals->custom_samples++;
        return;
    }
    totals->count += sample->weight;
    totals->bytes += sample->weight * (double)sample->size;
}

static void release(struct thread_replay *replay, struct sample *sample)
{
    replay->thread->totals.frees++;
    if (replay->visitor->free)
        replay->visitor->free(replay->visitor->context, sample, replay->thread, MAX(replay->now_ns, sample->time_ns));
}

static void allocate(struct thread_replay *replay, const struct record *record)
{
    const struct sample_record *recorded = &record->allocation.sample;
    struct sample *sample = sample_table_add(&replay->shared->live, recorded->id);
    *sample = (struct sample){.thread = replay->thread,
                              .stack = intern_stack(replay, record),
                              .type = intern_type(replay, recorded->type),
                              .time_ns = replay->now_ns,
                              .size = recorded->size,
                              .task = recorded->task,
                              .weight = recorded->probability == 1 ? 1 : 1 / recorded->probability,
                              .flags = recorded->flags};
    if (sample->type)
        sample->evidence = replay->tag_evidence;
    else if (sample_kind(sample) == MEMORY_HEAP)
        typing_infer(replay->shared->names, sample);
    replay->thread->has_events = true;
    count_sample(&replay->thread->totals, sample);
    if (replay->visitor->allocate)
        replay->visitor->allocate(replay->visitor->context, sample);
    if (G_UNLIKELY(replay->shared->early_frees.count) && pair_map_take(&replay->shared->early_frees, recorded->id, 0))
        release(replay, sample_table_take(&replay->shared->live, recorded->id));
}

static void free_sample(struct thread_replay *replay, uint64_t id)
{
    struct sample *sample = sample_table_take(&replay->shared->live, id);
    if (sample)
        release(replay, sample);
    else
        pair_map_put(&replay->shared->early_frees, id, 0, replay);
}

static OS_ALWAYS_INLINE void enter(struct thread_replay *replay, uint64_t function, enum span_origin origin)
{
    notice_unloads(replay);
    push(replay, label_of(replay, function), text_of(""), NULL, origin);
}

/* The call hooks' own records are nearly all there is in a traced program, so they have a loop of their own. */
static OS_NOINLINE void run_short_records(struct thread_replay *replay)
{
    struct record_cursor cursor = record_cursor_of(&replay->reader);
    for (struct record record; replay->depth - 1 < MAX_CALL_DEPTH - 1 && record_read_short(&cursor, &record);) {
        advance_to(replay, record.ticks);
        if (record.kind == RECORD_ENTER)
            enter(replay, record.function, ORIGIN_NEW);
        else
            pop(replay, SPAN_RETURNED);
    }
    record_reader_move_to(&replay->reader, cursor);
}

static void announce_whole_calls(struct thread_replay *replay, struct whole_call *first, struct whole_call *end)
{
    if (first == end)
        return;
    replay->thread->totals.calls += (uint64_t)(end - first);
    replay->thread->has_events = true;
    if (replay->visitor->whole_calls)
        replay->visitor->whole_calls(replay->visitor->context, replay->thread, first, (size_t)(end - first));
}

/* The calls that have not returned go on the stack like any other, and the runs between them are whole. */
static void announce_batch(struct thread_replay *replay, struct whole_call *first, struct whole_call *end,
                           struct whole_call *innermost)
{
    struct whole_call *open = NULL;
    for (struct whole_call *caller; innermost; open = innermost, innermost = caller) {
        caller = innermost->caller;
        innermost->caller = open; /* the chain now leads inwards */
    }
    for (; open; first = open + 1, open = open->caller) {
        announce_whole_calls(replay, first, open);
        replay->now_ns = open->begin_ns;
        push(replay, open->label, text_of(""), NULL, ORIGIN_NEW);
    }
    announce_whole_calls(replay, first, end);
}

/* As run_short_records, for a visitor that can do without a begin and an end for each call. It stops before
 * anything unusual: the end of an earlier span, a bend in the clock, or an unload. */
static OS_NOINLINE void run_whole_calls(struct thread_replay *replay)
{
    struct whole_call calls[BATCH_CALLS], *next = calls, *innermost = NULL;
    struct record_cursor cursor = record_cursor_of(&replay->reader);
    struct clock_stretch clock;
    if (replay->depth >= MAX_CALL_DEPTH - BATCH_CALLS ||
        !clock_stretch_from(&replay->clock, cursor.ticks, replay->origin_ns + replay->now_ns, replay->next_unload_ns,
                            &clock))
        return;
    clock.first_ns -= replay->origin_ns;
    struct record record;
    for (struct record_cursor ahead = cursor; record_read_short(&ahead, &record) && record.ticks < clock.end_tick;
         cursor = ahead) {
        uint64_t now_ns = clock_stretch_ns(&clock, record.ticks);
        if (record.kind == RECORD_ENTER) {
            struct recent_function *recent = &replay->recent_functions[record.function / 16 % RECENT_FUNCTIONS];
            if (G_UNLIKELY(recent->address != record.function))
                replay->now_ns = now_ns;
            const struct label *label = label_of(replay, record.function);
            if (G_UNLIKELY(!label || next == calls + BATCH_CALLS))
                break;
            next->label = label;
            next->begin_ns = now_ns;
            next->caller = innermost;
            innermost = next++;
        } else {
            if (G_UNLIKELY(!innermost))
                break;
            innermost->end_ns = now_ns;
            innermost = innermost->caller;
        }
    }
    if (next == calls)
        return;
    record_reader_move_to(&replay->reader, cursor);
    announce_batch(replay, calls, next, innermost);
    replay->now_ns = clock_stretch_ns(&clock, cursor.ticks);
}

static OS_ALWAYS_INLINE void apply(struct thread_replay *replay, const struct record *record)
{
    switch (record->kind) {
    case RECORD_ENTER:
    case RECORD_REENTER:
        enter(replay, record->function, record->kind == RECORD_REENTER ? ORIGIN_RESUMED : ORIGIN_NEW);
        break;
    case RECORD_END:
        end_beneath(replay, record->end.above, record->end.how);
        break;
    case RECORD_ALLOCATION:
        allocate(replay, record);
        break;
    case RECORD_FREE:
        free_sample(replay, record->freed_id);
        break;
    case RECORD_POSITION:
        judge_position(replay, record);
        break;
    case RECORD_STALL:
        show_stall(replay, record);
        break;
    default:
        begin_named(replay, record);
    }
}

/* Nothing says which of the open spans outlived the lost records. */
static void note_gap(struct thread_replay *replay)
{
    replay->thread->totals.lost_chunks++;
    while (replay->depth > 0)
        pop(replay, SPAN_CUT);
}

static const uint8_t *load_payload(struct thread_replay *replay, const struct block_entry *chunk)
{
    struct process_replay *shared = replay->shared;
    shared->bytes_read += chunk->header.length;
    if (chunk->payload)
        return chunk->payload;
    if (shared->fd < 0)
        shared->fd = openat(shared->process->capture->folder, shared->process->file_name, O_RDONLY | O_CLOEXEC);
    if (replay->buffer_size < chunk->header.length) {
        replay->buffer_size = chunk->header.length;
        replay->buffer = g_realloc(replay->buffer, replay->buffer_size);
    }
    return image_index_read_chunk(shared->fd, chunk, replay->buffer) ? replay->buffer : NULL;
}

static bool start_next_chunk(struct thread_replay *replay)
{
    const GPtrArray *chunks = replay->thread->chunks;
    while (replay->next_chunk < chunks->len) {
        const struct block_entry *before = replay->next_chunk ? chunks->pdata[replay->next_chunk - 1] : NULL;
        const struct block_entry *chunk = chunks->pdata[replay->next_chunk++];
        bool follows_on = chunk->header.sequence == (before ? before->header.sequence + 1 : 0);
        /* A running thread's slot may be ahead of the end of the file as it was when it was read. */
        if (!follows_on && chunk->header.kind == BLOCK_SLOT && replay->shared->process->is_in_use)
            continue;
        const uint8_t *payload = load_payload(replay, chunk);
        if (!follows_on || !payload)
            note_gap(replay);
        if (!payload)
            continue;
        uint32_t depth = chunk->header.depth;
        while (replay->depth > 0 && replay->depth + (uint64_t)replay->hidden_depth > depth)
            pop(replay, SPAN_UNWOUND);
        replay->hidden_depth = depth - replay->depth;
        replay->known_frames = 0;
        record_reader_start(&replay->reader, payload, chunk->header.length, chunk->header.base_ticks);
        return true;
    }
    return false;
}

static void finish(struct thread_replay *replay)
{
    struct recorded_thread *thread = replay->thread;
    for (uint32_t i = replay->depth; i-- > 0;) {
        const struct label *label = replay->open[i].span.label;
        if (label && thread->open_count++ < MAX_OPEN_CALLS_KEPT)
            thread->open_calls[thread->open_count - 1] = intern(label->name.data);
    }
    if (replay->depth > 0)
        replay->now_ns = MAX(replay->now_ns, thread->process->end_ns);
    while (replay->depth > 0)
        pop(replay, SPAN_CUT);
    thread->end_ns = replay->now_ns;
    if (replay->visitor->end_thread)
        replay->visitor->end_thread(replay->visitor->context, thread);
    g_free(replay->open);
    g_free(replay->buffer);
    g_free(replay);
}

struct thread_replay *thread_replay_new(struct process_replay *shared, struct recorded_thread *thread)
{
    struct thread_replay *replay = g_malloc(sizeof *replay);
    memset(replay, 0, offsetof(struct thread_replay, nodes));
    replay->shared = shared;
    replay->thread = thread;
    replay->visitor = shared->visitor;
    bool needs_each_call = !shared->visitor->whole_calls && (shared->visitor->begin || shared->visitor->end);
    replay->run_calls = needs_each_call ? run_short_records : run_whole_calls;
    replay->origin_ns = shared->process->capture->origin_ns;
    replay->now_ns = thread->start_ns;
    replay->tag_evidence = intern(TAG_EVIDENCE);
    record_reader_start(&replay->reader, (const uint8_t *)"", 0, 0);
    thread->totals = (struct totals){0};
    thread->open_count = 0;
    return replay;
}

bool thread_replay_run(struct thread_replay *replay, uint64_t horizon_ns, uint64_t *next_ns)
{
    struct record record;
    bool is_pending = replay->has_pending;
    if (is_pending)
        record = replay->pending;
    replay->has_pending = false;
    for (; is_pending || (replay->depth < MAX_CALL_DEPTH && record_read(&replay->reader, &record));
         is_pending = false) {
        uint64_t now_ns = advance_to(replay, record.ticks);
        if (G_UNLIKELY(now_ns > horizon_ns) && !is_pending &&
            (record.kind == RECORD_ALLOCATION || record.kind == RECORD_FREE)) {
            replay->pending = record;
            replay->has_pending = true;
            *next_ns = now_ns;
            return true;
        }
        apply(replay, &record);
        if (replay->depth > 0)
            replay->run_calls(replay);
    }
    if (replay->reader.is_malformed || replay->depth == MAX_CALL_DEPTH)
        note_gap(replay);
    *next_ns = replay->now_ns;
    if (start_next_chunk(replay))
        return true;
    finish(replay);
    return false;
}
