#include "tool/export/merge_state.h"

struct foreign_span {
    struct span span;
    void *owned;
};

struct row_player {
    struct spall_cursor cursor; /* its row is NULL for a thread that only the capture has */
    struct spall_event next;
    bool has_next;
    uint64_t now_ns;
    GArray *open;
};

struct merge_player {
    struct merge *merge;
    const struct timeline_visitor *visitor;
    struct row_player *rows;
    struct pair_map labels; /* by address */
};

static const struct label *function_label(struct merge_player *player, uint64_t address, uint64_t time_ns)
{
    const struct label *label = pair_map_get(&player->labels, address, 0);
    if (label)
        return label;
    const struct merge *merge = player->merge;
    const struct process *process = merge->clock.process;
    const struct recorded_module *module = NULL;
    /* The capture records a module at its first use, which may be later than this call, so ignore that time. */
    for (guint i = 0; process && i < process->modules->len && !module; i++) {
        const struct recorded_module *known = &g_array_index(process->modules, struct recorded_module, i);
        if (address >= known->note.start && address < known->note.end &&
            process->capture->origin_ns + time_ns < known->dropped_ns)
            module = known;
    }
    if (!module && address >= merge->program.note.start && address < merge->program.note.end)
        module = &merge->program;
    label = names_function_label(merge->names, names_location(merge->names, module, address, true));
    if (!module || !process || process_next_unload(process, 0) == UINT64_MAX)
        pair_map_put(&player->labels, address, 0, (void *)label);
    return label;
}

static void end_span(struct merge_player *player, const struct recorded_thread *thread, enum span_end how)
{
    struct row_player *row = &player->rows[thread->index];
    g_assert(row->open && row->open->len > 0);
    struct foreign_span *top = &g_array_index(row->open, struct foreign_span, row->open->len - 1);
    player->visitor->end(player->visitor->context, thread, &top->span, row->now_ns, how);
    g_free(top->owned);
    g_array_set_size(row->open, row->open->len - 1);
}

static void play_until(struct merge_player *player, struct recorded_thread *thread, uint64_t until_ns)
{
    struct row_player *row = &player->rows[thread->index];
    for (; row->has_next; row->has_next = spall_cursor_next(&row->cursor, &row->next)) {
        uint64_t time_ns = foreign_clock_ns(&player->merge->clock, row->next.ticks);
        if (time_ns > until_ns || (time_ns == until_ns && !row->next.is_begin))
            return;
        row->now_ns = MAX(row->now_ns, time_ns);
        if (!row->next.is_begin) {
            /* A tracer that starts inside a call sees an end without its begin. */
            if (row->open->len > 0)
                end_span(player, thread, SPAN_RETURNED);
            continue;
        }
        struct foreign_span opened = {{.args = text_of(""), .begin_ns = row->now_ns}, NULL};
        if (row->next.function)
            opened.span.label = function_label(player, row->next.function, time_ns);
        else
            opened.owned = names_describe_span(player->merge->names, row->next.name, row->next.args, &opened.span.label,
                                               &opened.span.args);
        g_array_append_val(row->open, opened);
        thread->has_events = true;
        player->visitor->begin(player->visitor->context, thread, &opened.span);
    }
}

static void change_heap(const struct merge_player *player, const struct sample *sample, int direction, uint64_t time_ns)
{
    const struct recorded_thread *thread = player->merge->targets[sample->thread->index];
    if (thread && player->visitor->heap)
        player->visitor->heap(player->visitor->context, thread, sample, direction, time_ns);
}

static void allocate(void *context, struct sample *sample)
{
    struct merge_player *player = context;
    struct recorded_thread *thread = player->merge->targets[sample->thread->index];
    if (!thread)
        return;
    if (!(sample->flags & SAMPLE_CARRIED)) {
        play_until(player, thread, sample->time_ns);
        player->rows[thread->index].now_ns = MAX(player->rows[thread->index].now_ns, sample->time_ns);
        thread->has_events = true;
        player->visitor->mark(player->visitor->context, thread, sample);
    }
    change_heap(player, sample, 1, sample_arrival_ns(sample));
}

static void release(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    (void)by;
    change_heap(context, sample, -1, time_ns);
}

void merge_play(struct merge *merge, const struct timeline_visitor *visitor)
{
    const guint count = merge->threads->len;
    g_autofree struct row_player *rows = g_new0(struct row_player, count);
    struct merge_player player = {merge, visitor, rows, {0}};
    for (guint i = 0; i < count; i++) {
        rows[i].open = g_array_new(FALSE, FALSE, sizeof(struct foreign_span));
        if (i < merge->file.rows->len) {
            rows[i].cursor = (struct spall_cursor){.file = &merge->file, .row = merge->file.rows->pdata[i]};
            rows[i].has_next = spall_cursor_next(&rows[i].cursor, &rows[i].next);
        }
    }
    if (merge->capture)
        replay(merge->capture, merge->names, &(struct visitor){&player, .allocate = allocate, .free = release});
    for (guint i = 0; i < count; i++) {
        struct recorded_thread *thread = merge->threads->pdata[i];
        play_until(&player, thread, UINT64_MAX);
        while (rows[i].open->len > 0)
            end_span(&player, thread, SPAN_CUT);
        g_array_unref(rows[i].open);
        thread->end_ns = rows[i].now_ns;
        visitor->end_thread(visitor->context, thread);
    }
    pair_map_clear(&player.labels, NULL);
}
