/* Merges the threads' streams by time. A thread runs on until one of its allocations or frees would overtake
 * another's, so threads that only make calls cost no merging at all. */
#include "analysis/replay.h"

#include <unistd.h>

#include "analysis/replay_thread.h"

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
    pair_map_clear(&shared->addresses, NULL);
    if (shared->fd >= 0)
        close(shared->fd);
    process->totals = (struct totals){0};
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        totals_add(&process->totals, &thread->totals);
    totals_add(&process->capture->totals, &process->totals);
}

static uint64_t last_sign_of_life(const struct process *process)
{
    uint64_t time_ns = process->end_ns;
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        time_ns = MAX(time_ns, thread->end_ns);
    return time_ns;
}

static void take_turn(struct agenda *agenda, struct turn turn)
{
    if (!turn.thread) {
        end_process(turn.shared, turn.time_ns);
        return;
    }
    if (!turn.replay)
        turn.replay = thread_replay_new(turn.shared, turn.thread);
    if (thread_replay_run(turn.replay, agenda->count ? agenda->turns[0].time_ns : UINT64_MAX, &turn.time_ns))
        agenda_add(agenda, turn);
    else if (--turn.shared->unfinished_threads == 0)
        agenda_add(agenda, (struct turn){last_sign_of_life(turn.shared->process), turn.shared, NULL, NULL});
}

void replay(struct capture *capture, struct names *names, const struct visitor *visitor)
{
    g_autofree struct process_replay *processes = g_new0(struct process_replay, capture->processes->len);
    g_autofree struct turn *turns = g_new(struct turn, capture->threads->len + 1);
    struct agenda agenda = {turns, 0};
    capture->totals = (struct totals){0};
    EACH_POINTER (struct process, process, capture->processes) {
        struct process_replay *shared = &processes[process->index];
        *shared =
            (struct process_replay){process, names, visitor, .fd = -1, .unfinished_threads = process->threads->len};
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
