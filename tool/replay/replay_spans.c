/* Replays a thread's calls and named spans. */
#include "tool/replay/replay_state.h"

#include "tool/replay/dropped_calls.h"

enum { BATCH_CALLS = 512 };

/* Address 0 stands for a hidden span and has no label, so an empty cache entry is already correct for it. */
static OS_ALWAYS_INLINE const struct label *label_of(struct thread_replay *replay, uint64_t function)
{
    struct recent_function *recent = &replay->recent_functions[function / 16 % RECENT_FUNCTIONS];
    if (G_UNLIKELY(recent->address != function))
        *recent = (struct recent_function){function, function ? look_up(replay, function, true) : NULL};
    return recent->label;
}

static inline void emit_begin(struct thread_replay *replay, const struct span *span)
{
    if (span->label && replay->visitor->begin)
        replay->visitor->begin(replay->visitor->context, replay->thread, span);
}

static inline void emit_end(struct thread_replay *replay, const struct span *span, enum span_end how)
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
    uint64_t begin_ns = origin == ORIGIN_INHERITED && replay->is_at_fork ? replay->thread->start_ns : replay->now_ns;
    *entry = (struct open_entry){{label, args, begin_ns, origin}, owned, false};
    replay->thread->totals.calls += origin == ORIGIN_NEW;
    replay->thread->has_events |= label != NULL;
    emit_begin(replay, &entry->span);
}

static OS_ALWAYS_INLINE void pop(struct thread_replay *replay, enum span_end how)
{
    struct open_entry *entry = &replay->open[--replay->depth];
    emit_end(replay, &entry->span, how);
    if (G_UNLIKELY(entry->is_doubted))
        replay_judge_call(replay, entry->span.label, how);
    if (how != SPAN_RETURNED)
        replay->last_abandoned_ns = replay->now_ns;
    if (G_UNLIKELY(entry->owned))
        g_free(entry->owned);
}

/* Ends a span that is not the innermost. The spans inside it are split in two, so that the timeline stays nested. */
static void end_beneath(struct thread_replay *replay, uint32_t above, enum span_end how)
{
    if (above >= replay->depth) {
        replay->hidden_depth -= replay->hidden_depth > 0;
        return;
    }
    uint32_t top = replay->depth;
    for (uint32_t i = 0; i < above; i++)
        emit_end(replay, &replay->open[--replay->depth].span, SPAN_SPLIT);
    pop(replay, how);
    for (uint32_t i = top - above; i < top; i++)
        push(replay, replay->open[i].span.label, replay->open[i].span.args, replay->open[i].owned, ORIGIN_SPLIT);
}

static void begin_named(struct thread_replay *replay, const struct record *record, enum span_origin origin)
{
    const struct label *label;
    struct text args;
    void *owned = names_describe_span(replay->shared->names, record->begin.name, record->begin.args, &label, &args);
    push(replay, label, args, owned, origin);
}

static bool is_in_hidden_example(const struct thread_replay *replay)
{
    return replay->example_depth && replay->depth >= replay->example_depth;
}

static void show_stall(struct thread_replay *replay, const struct record *record)
{
    struct span span = {names_span_label(replay->shared->names, LABEL_STALL, text_of(STALL_NAME)), text_of(""),
                        replay->now_ns, ORIGIN_NEW};
    replay->thread->has_events = true;
    emit_begin(replay, &span);
    replay->thread->totals.stall_ns += advance_to(replay, record->ticks + record->stall_ticks) - span.begin_ns;
    emit_end(replay, &span, SPAN_RETURNED);
}

static void show_usage(struct thread_replay *replay, const struct record *record)
{
    const struct visitor *visitor = replay->visitor;
    struct usage usage = {.gap_ns = replay->now_ns, .counts = record->usage.counts};
    usage.to_ns = advance_to(replay, record->ticks + record->usage.gap_ticks);
    usage.from_ns = MIN(usage.to_ns - MIN(usage.counts.length_ns, usage.to_ns), usage.gap_ns);
    if (visitor->usage)
        visitor->usage(visitor->context, replay->thread, &usage);
    struct wait wait;
    if (visitor->wait && replay->depth > 0 && !is_in_hidden_example(replay) && usage_find_wait(&usage, &wait))
        visitor->wait(visitor->context, replay->thread, &wait);
}

/* DWARF may have a plain name where the symbol table has a qualified one, so a part of the name is enough. */
static bool is_among(const struct label *label, const struct source_frame *frames, uint32_t count)
{
    bool is_found = !label->location || location_frames(label->location, NULL)->is_unnamed;
    for (uint32_t i = 0; i + 1 < count && !is_found; i++)
        is_found = frames[i].is_unnamed || strstr(label->name.data, frames[i].function) ||
                   (frames[i].alias && strstr(label->name.data, frames[i].alias));
    return is_found;
}

/* Ends the inlined calls that do not contain the position. They stay on the stack as hidden spans, to match the
 * library's stack. */
static void apply_position(struct thread_replay *replay, const struct record *record)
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
        emit_end(replay, span, SPAN_UNWOUND);
        span->label = NULL;
    }
}

static OS_ALWAYS_INLINE void enter(struct thread_replay *replay, uint64_t function, enum span_origin origin)
{
    notice_unloads(replay);
    push(replay, label_of(replay, function), text_of(""), NULL, origin);
}

/* The short records of the call hooks make up most of a traced program, so they have their own loop. */
void replay_short_records(struct thread_replay *replay)
{
    struct record_cursor cursor = record_cursor_of(&replay->calls.reader);
    for (struct record record; replay->depth - 1 < MAX_CALL_DEPTH - 1 && record_read_short(&cursor, &record);) {
        advance_to(replay, record.ticks);
        if (record.kind == RECORD_ENTER)
            enter(replay, record.function, ORIGIN_NEW);
        else
            pop(replay, SPAN_RETURNED);
    }
    record_reader_move_to(&replay->calls.reader, cursor);
}

static void emit_whole_calls(struct thread_replay *replay, struct whole_call *first, struct whole_call *end)
{
    if (first == end)
        return;
    replay->thread->totals.calls += (uint64_t)(end - first);
    replay->thread->has_events = true;
    if (replay->visitor->whole_calls)
        replay->visitor->whole_calls(replay->visitor->context, replay->thread, first, (size_t)(end - first));
}

/* Calls that have not returned are pushed on the stack as usual. The runs between them are passed on as whole calls. */
static void emit_batch(struct thread_replay *replay, struct whole_call *first, struct whole_call *end,
                       struct whole_call *innermost)
{
    struct whole_call *open = NULL;
    for (struct whole_call *caller; innermost; open = innermost, innermost = caller) {
        caller = innermost->caller;
        innermost->caller = open; /* reverses the list: outermost first */
    }
    for (; open; first = open + 1, open = open->caller) {
        emit_whole_calls(replay, first, open);
        replay->now_ns = open->begin_ns;
        push(replay, open->label, text_of(""), NULL, ORIGIN_NEW);
    }
    emit_whole_calls(replay, first, end);
}

/* Like replay_short_records, for a visitor that does not need a begin and an end for each call. It stops before
 * anything unusual: the end of an earlier span, a new clock segment, or an unload. */
void replay_whole_calls(struct thread_replay *replay)
{
    struct whole_call calls[BATCH_CALLS], *next = calls, *innermost = NULL;
    struct record_cursor cursor = record_cursor_of(&replay->calls.reader);
    struct clock_range clock;
    if (replay->depth >= MAX_CALL_DEPTH - BATCH_CALLS ||
        !clock_range_from(&replay->clock, cursor.ticks, replay->origin_ns + replay->now_ns, replay->next_unload_ns,
                          &clock))
        return;
    clock.first_ns -= replay->origin_ns;
    struct record record;
    for (struct record_cursor ahead = cursor; record_read_short(&ahead, &record) && record.ticks < clock.end_tick;
         cursor = ahead) {
        uint64_t now_ns = clock_range_ns(&clock, record.ticks);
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
    record_reader_move_to(&replay->calls.reader, cursor);
    emit_batch(replay, calls, next, innermost);
    replay->now_ns = clock_range_ns(&clock, cursor.ticks);
}

/* A recall record names the spans that are already open. It is needed only if the replay did not see them begin. */
static void recall(struct thread_replay *replay, uint32_t count)
{
    bool is_needed = replay->depth == 0 && count <= replay->hidden_depth;
    struct record record;
    for (; count > 0 && record_read(&replay->calls.reader, &record); count--) {
        if (is_needed && record.kind == RECORD_REENTER)
            enter(replay, record.function, ORIGIN_RESUMED);
        else if (is_needed && record.kind == RECORD_REBEGIN)
            begin_named(replay, &record, ORIGIN_RESUMED);
        else
            continue;
        replay->hidden_depth--;
    }
}

static bool begins_example(struct thread_replay *replay, uint64_t ticks)
{
    while (replay->examples && replay->next_example < replay->examples->len) {
        uint64_t example_ticks = g_array_index(replay->examples, uint64_t, replay->next_example);
        if (ticks < example_ticks)
            return false;
        replay->next_example++;
        if (ticks == example_ticks)
            return true;
    }
    return false;
}

static void begin_any(struct thread_replay *replay, const struct record *record)
{
    enum span_origin origin = ORIGIN_NEW;
    if (replay->depth < replay->example_depth)
        replay->example_depth = 0;
    if (record->kind == RECORD_REENTER || record->kind == RECORD_REBEGIN)
        origin = replay->is_inheriting ? ORIGIN_INHERITED : ORIGIN_RESUMED;
    else if (begins_example(replay, record->ticks))
        origin = ORIGIN_EXAMPLE;
    if (origin == ORIGIN_EXAMPLE && !replay->shared->visitor->sees_examples)
        replay->example_depth = replay->depth + 1;
    if (replay->example_depth)
        push(replay, NULL, text_of(""), NULL, ORIGIN_EXAMPLE);
    else if (record->kind == RECORD_ENTER || record->kind == RECORD_REENTER)
        enter(replay, record->function, origin);
    else
        begin_named(replay, record, origin);
}

void replay_span_record(struct thread_replay *replay, const struct record *record)
{
    switch (record->kind) {
    case RECORD_ENTER:
    case RECORD_REENTER:
    case RECORD_BEGIN:
    case RECORD_REBEGIN:
        begin_any(replay, record);
        break;
    case RECORD_END:
        replay->is_inheriting &= record->end.how != SPAN_SUSPENDED;
        end_beneath(replay, record->end.above, record->end.how);
        break;
    case RECORD_POSITION:
        apply_position(replay, record);
        break;
    case RECORD_STALL:
        if (!is_in_hidden_example(replay))
            show_stall(replay, record);
        break;
    case RECORD_USAGE:
        show_usage(replay, record);
        break;
    case RECORD_RECALL:
        recall(replay, record->recalled_count);
        break;
    default:
        break;
    }
}

void replay_end_spans(struct thread_replay *replay, uint64_t depth, enum span_end how)
{
    while (replay->depth > 0 && replay->depth + (uint64_t)replay->hidden_depth > depth)
        pop(replay, how);
}

void replay_enter_window(struct thread_replay *replay)
{
    struct recorded_thread *thread = replay->thread;
    replay->is_before_window = false;
    replay->visitor = replay->shared->visitor;
    replay->now_ns = thread->start_ns;
    thread->totals.calls = thread->totals.stall_ns = 0;
    thread->has_events = false;
    for (struct open_entry *entry = replay->open; replay->open && entry < replay->open + replay->depth; entry++) {
        entry->span.origin = ORIGIN_RESUMED;
        entry->span.begin_ns = replay->now_ns;
        thread->has_events |= entry->span.label != NULL;
        emit_begin(replay, &entry->span);
    }
}
