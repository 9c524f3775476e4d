#include "tool/replay/inheritance.h"

#include "tool/capture/heirs.h"

/* How a process let go of a block. */
struct release {
    struct recorded_thread *by; /* NULL if it ended without freeing the block */
    uint64_t time_ns;
};

static const struct release not_freed = {NULL, UINT64_MAX};

static struct process_replay *replay_of(struct process_replay *any, const struct process *process)
{
    return any - any->process->index + process->index;
}

static void end_lifetime(struct process_replay *shared, struct sample *sample, struct recorded_thread *by,
                         uint64_t time_ns)
{
    const struct visitor *visitor = shared->visitor;
    time_ns = MAX(time_ns, sample->time_ns);
    if (by && sample_kind(sample) != MEMORY_MAPPING) {
        /* The totals of a process that has ended are summed up already. */
        bool is_summed = replay_of(shared, by->process)->has_ended;
        by->totals.frees++;
        by->process->totals.frees += is_summed;
        by->process->capture->totals.frees += is_summed;
    }
    if (by && visitor->free)
        visitor->free(visitor->context, sample, by, time_ns);
    else if (!by && visitor->survive)
        visitor->survive(visitor->context, sample, time_ns);
}

static bool is_missing_from_list(const struct process_replay *shared, uint64_t id)
{
    return shared->has_started && shared->process->cut.end.ticks && !pair_map_get(&shared->listed, id, 0);
}

/* The ring has dropped the free, so its thread and time are unknown. */
static struct release dropped_free(const struct process_replay *shared)
{
    return (struct release){shared->process->threads->pdata[0], 0};
}

/* Whether `heir` is done with the block already, and if so how. */
static bool has_let_go(struct process_replay *heir, uint64_t id, const struct sample *sample, struct release *release)
{
    const struct release *early = pair_map_get(&heir->inherited_frees, id, 0);
    if (early)
        *release = *early;
    else if (is_missing_from_list(heir, id))
        *release = dropped_free(heir);
    else if (heir->has_ended || (heir->has_left && heirs_find(heir->process, sample->time_ns, UINT64_MAX)))
        *release = not_freed;
    else
        return false;
    return true;
}

static void pass_on(struct process_replay *shared, uint64_t id, struct sample *sample, struct release release,
                    uint64_t now_ns)
{
    const struct visitor *visitor = shared->visitor;
    for (const struct process *heir = shared->process; (heir = heirs_find(heir, sample->time_ns, release.time_ns));) {
        struct process_replay *next = replay_of(shared, heir);
        if (has_let_go(next, id, sample, &release))
            continue;
        if (visitor->hand_over)
            visitor->hand_over(visitor->context, sample, heir, now_ns);
        struct sample moved = *sample;
        moved.holder = heir;
        sample_table_add_copy(&next->live, id, &moved);
        return;
    }
    end_lifetime(shared, sample, release.by, now_ns);
}

void inheritance_release(struct process_replay *shared, uint64_t id, struct sample *sample, struct recorded_thread *by,
                         uint64_t time_ns)
{
    pass_on(shared, id, sample, (struct release){by, time_ns}, time_ns);
}

/* The ancestor that allocated the block, or else the oldest one that the capture has. NULL unless `process` is its
 * heir, directly or through others. */
static const struct process *find_source(const struct process *process, uint64_t id)
{
    while (id <= process->ancestry.note.last_inherited_id && process->ancestry.parent) {
        if (!process->ancestry.is_heir)
            return NULL;
        process = process->ancestry.parent;
    }
    return process;
}

bool inheritance_note_free(struct process_replay *shared, uint64_t id, struct recorded_thread *by, uint64_t time_ns)
{
    if (!shared->process->ancestry.is_heir || !find_source(shared->process, id))
        return false;
    struct release release = {by, time_ns};
    g_free(pair_map_put(&shared->inherited_frees, id, 0, g_memdup2(&release, sizeof release)));
    return true;
}

void inheritance_leave(struct process_replay *shared, uint64_t time_ns)
{
    shared->has_left = true;
    if (!shared->process->ancestry.heirs)
        return;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    SAMPLE_TABLE_EACH (entry, &shared->live)
        if (heirs_find(shared->process, entry->time_ns, UINT64_MAX))
            g_array_append_val(ids, entry->id);
    for (guint i = 0; i < ids->len; i++) {
        uint64_t id = g_array_index(ids, uint64_t, i);
        pass_on(shared, id, sample_table_take(&shared->live, id), not_freed, time_ns);
    }
}

bool inheritance_adopts(struct process_replay *shared, uint64_t id)
{
    const struct process *source = find_source(shared->process, id);
    /* Several descendants may list the block. The first one gets it. */
    return source && id <= source->ancestry.note.last_inherited_id &&
           !pair_map_put(shared->adopted, id, source->ancestry.note.parent_start_ns, shared);
}

void inheritance_drop_unlisted(struct process_replay *shared)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    SAMPLE_TABLE_EACH (entry, &shared->live)
        if (!pair_map_get(&shared->listed, entry->id, 0))
            g_array_append_val(ids, entry->id);
    for (guint i = 0; i < ids->len; i++)
        end_lifetime(shared, sample_table_take(&shared->live, g_array_index(ids, uint64_t, i)), dropped_free(shared).by,
                     shared->process->kept_from_ns);
}
