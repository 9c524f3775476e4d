/* Merges the threads' streams by time. A thread runs on until one of its allocations or frees would overtake
 * another's, so threads that only make calls cost no merging at all. */
#include "tool/replay/replay.h"

#include "tool/capture/process.h"
#include "tool/replay/replay_thread.h"

/* A thread that has something to do at `time_ns` or later, or with no thread the end of a process. */
struct turn {
    uint64_t time_ns;
    struct process_replay *shared;
    struct recorded_thread *thread;
    struct thread_replay *replay; /* NULL until it starts */
};

struct agenda {
    struct turn *turns; /* a heap, earliest first */
    size_t count;
};

static void (*report_progress)(double share);

void replay_report_progress(void (*report)(double share))
{
    report_progress = report;
}

static void agenda_add(struct agenda *agenda, struct turn turn)
{
    size_t at = agenda->count++;
    for (; at > 0 && agenda->turns[(at - 1) / 2].time_ns > turn.time_ns; at = (at - 1) / 2)
        agenda->turns[at] = agenda->turns[(at - 1) / 2];
    agenda->turns[at] = turn;
}

static struct turn agenda_take(struct agenda *agenda)
{
    struct turn *turns = agenda->turns;
    struct turn first = turns[0];
    struct turn last = turns[--agenda->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < agenda->count; at = child) {
        child += child + 1 < agenda->count && turns[child + 1].time_ns < turns[child].time_ns;
        if (turns[child].time_ns >= last.time_ns)
            break;
        turns[at] = turns[child];
    }
    turns[at] = last;
    return first;
}

static void end_process(struct process_replay *shared, uint64_t time_ns)
{
    struct process *process = shared->process;
    sample_table_clear(&shared->live, shared->visitor->survive, shared->visitor->context, time_ns);
    pair_map_clear(&shared->early_frees, NULL);
    pair_map_clear(&shared->listed, NULL);
    pair_map_clear(&shared->addresses, NULL);
    image_index_rest(&process->file);
    process->totals = (struct totals){0};
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        totals_add(&process->totals, &thread->totals);
    totals_add(&process->capture->totals, &process->totals);
}

/* One that is still running outlasts all the others, however long ago its own last event was. */
static uint64_t last_sign_of_life(const struct process *process)
{
    if ((process->ending == ENDING_RUNNING || process->ending == ENDING_SNAPSHOT) && !process->file.header.stop_reason)
        return UINT64_MAX;
    uint64_t time_ns = process->end_ns;
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        time_ns = MAX(time_ns, thread->end_ns);
    return time_ns;
}

static void take_turn(struct agenda *agenda, struct turn turn)
{
    if (!turn.thread) {
        end_process(turn.shared,
                    turn.time_ns < UINT64_MAX ? turn.time_ns : capture_duration(turn.shared->process->capture));
        return;
    }
    if (!turn.shared->has_started && turn.shared->process->cut.end.ticks)
        process_replay_start(turn.shared);
    turn.shared->has_started = true;
    if (!turn.replay)
        turn.replay = thread_replay_new(turn.shared, turn.thread);
    if (thread_replay_run(turn.replay, agenda->count ? agenda->turns[0].time_ns : UINT64_MAX, &turn.time_ns))
        agenda_add(agenda, turn);
    else if (--turn.shared->unfinished_threads == 0)
        agenda_add(agenda, (struct turn){last_sign_of_life(turn.shared->process), turn.shared, NULL, NULL});
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static void name_muted_functions(struct capture *capture, struct names *names)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_ptr_array_set_size(capture->muted_names, 0);
    EACH_POINTER (struct process, process, capture->processes) {
        for (guint i = 0; i < process->muted->len; i++) {
            const struct muted_note *note = &g_array_index(process->muted, struct muted_note, i);
            const struct recorded_module *module = process_find_module(process, note->function, note->time_ns);
            const char *name = location_frames(names_location(names, module, note->function, true), NULL)->function;
            if (g_hash_table_add(seen, (void *)name))
                g_ptr_array_add(capture->muted_names, (void *)name);
        }
    }
    g_ptr_array_sort(capture->muted_names, compare_names);
}

void replay(struct capture *capture, struct names *names, const struct visitor *visitor)
{
    g_autofree struct process_replay *processes = g_new0(struct process_replay, capture->processes->len);
    g_autofree struct turn *turns = g_new(struct turn, capture->threads->len + 1);
    struct agenda agenda = {turns, 0};
    capture->totals = (struct totals){0};
    name_muted_functions(capture, names);
    EACH_POINTER (struct process, process, capture->processes) {
        struct process_replay *shared = &processes[process->index];
        *shared = (struct process_replay){process, names, visitor, .unfinished_threads = process->threads->len};
        EACH_POINTER (struct recorded_thread, thread, process->threads)
            agenda_add(&agenda, (struct turn){thread->start_ns, shared, thread, NULL});
    }
    for (uint64_t bytes_read = 0; agenda.count > 0;) {
        struct turn turn = agenda_take(&agenda);
        take_turn(&agenda, turn);
        if (turn.shared->bytes_read && report_progress)
            report_progress((double)(bytes_read += turn.shared->bytes_read) / (double)capture->size);
        turn.shared->bytes_read = 0;
    }
}
