/* Merges the threads' streams by time. A thread is replayed until its next allocation or free is later than another
 * thread's next event, so threads that only make calls need no merging. */
#include "tool/replay/replay.h"

#include "tool/capture/process.h"
#include "tool/replay/inheritance.h"

/* A thread whose next event is at `time_ns` or later. If `thread` is NULL, the end of a process. */
struct step {
    uint64_t time_ns;
    struct process_replay *shared;
    struct recorded_thread *thread;
    struct thread_replay *replay; /* NULL until it starts */
};

struct queue {
    struct step *steps; /* a heap, earliest first */
    size_t count;
};

static void (*report_progress)(double share);

void replay_report_progress(void (*report)(double share))
{
    report_progress = report;
}

static void queue_push(struct queue *queue, struct step step)
{
    size_t at = queue->count++;
    for (; at > 0 && queue->steps[(at - 1) / 2].time_ns > step.time_ns; at = (at - 1) / 2)
        queue->steps[at] = queue->steps[(at - 1) / 2];
    queue->steps[at] = step;
}

static struct step queue_pop(struct queue *queue)
{
    struct step *steps = queue->steps;
    struct step first = steps[0];
    struct step last = steps[--queue->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
        child += child + 1 < queue->count && steps[child + 1].time_ns < steps[child].time_ns;
        if (steps[child].time_ns >= last.time_ns)
            break;
        steps[at] = steps[child];
    }
    steps[at] = last;
    return first;
}

static void end_process(struct process_replay *shared, uint64_t time_ns)
{
    struct process *process = shared->process;
    inheritance_leave(shared, time_ns);
    shared->has_ended = true;
    sample_table_clear(&shared->live, shared->visitor->survive, shared->visitor->context, time_ns);
    pair_map_clear(&shared->early_frees, NULL);
    pair_map_clear(&shared->ignored_parts, NULL);
    if (!process->ancestry.is_heir)
        pair_map_clear(&shared->listed, NULL);
    pair_map_clear(&shared->addresses, NULL);
    pair_map_clear(&shared->checked_stacks, NULL);
    image_index_close_files(&process->file);
    process->totals = (struct totals){0};
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        totals_add(&process->totals, &thread->totals);
    totals_add(&process->capture->totals, &process->totals);
}

/* A running process ends after all the others, however old its last event is. */
static uint64_t last_time_alive(const struct process *process)
{
    uint64_t time_ns = process->ancestry.own_end_ns;
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        time_ns = MAX(time_ns, thread->end_ns);
    return time_ns;
}

/* The process has no more events. If it is only about to exit, its heir takes over now: otherwise a block that the heir
 * reallocates would count once or twice, depending on which of the two processes happened to run first. */
static void await_end(struct queue *queue, struct process_replay *shared)
{
    uint64_t end_ns = last_time_alive(shared->process);
    if (shared->process->ancestry.leaves_at_once)
        inheritance_leave(shared, MIN(end_ns, queue->count ? queue->steps[0].time_ns : end_ns));
    queue_push(queue, (struct step){end_ns, shared, NULL, NULL});
}

static void run_step(struct queue *queue, struct step step)
{
    if (!step.thread) {
        end_process(step.shared,
                    step.time_ns < UINT64_MAX ? step.time_ns : capture_duration(step.shared->process->capture));
        return;
    }
    if (!step.shared->has_started && step.shared->process->cut.end.ticks)
        process_replay_start(step.shared);
    step.shared->has_started = true;
    if (!step.replay)
        step.replay = thread_replay_new(step.shared, step.thread);
    if (thread_replay_run(step.replay, queue->count ? queue->steps[0].time_ns : UINT64_MAX, &step.time_ns))
        queue_push(queue, step);
    else if (--step.shared->unfinished_threads == 0)
        await_end(queue, step.shared);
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
    g_autofree struct step *steps = g_new(struct step, capture->threads->len + capture->processes->len + 1);
    struct pair_map adopted = {0};
    struct queue queue = {steps, 0};
    capture->totals = (struct totals){0};
    name_muted_functions(capture, names);
    EACH_POINTER (struct process, process, capture->processes) {
        struct process_replay *shared = &processes[process->index];
        *shared = (struct process_replay){process, names, visitor, .unfinished_threads = process->threads->len,
                                          .adopted = &adopted};
        EACH_POINTER (struct recorded_thread, thread, process->threads)
            queue_push(&queue, (struct step){thread->start_ns, shared, thread, NULL});
        if (process->threads->len == 0 && process->ancestry.is_heir)
            await_end(&queue, shared);
    }
    for (uint64_t bytes_read = 0; queue.count > 0;) {
        struct step step = queue_pop(&queue);
        run_step(&queue, step);
        if (step.shared->bytes_read && report_progress)
            report_progress((double)(bytes_read += step.shared->bytes_read) / (double)capture->size);
        step.shared->bytes_read = 0;
    }
    /* An heir's are needed until its ancestors have ended too. */
    for (guint i = 0; i < capture->processes->len; i++) {
        pair_map_clear(&processes[i].inherited_frees, g_free);
        pair_map_clear(&processes[i].listed, NULL);
    }
    pair_map_clear(&adopted, NULL);
}
