/* A window is what a continuous profiler expects: what was allocated after its start and up to its end, so that
 * consecutive windows share nothing; and all that was in use at its end, whenever that was allocated. */
#include "tool/export/export.h"

#include "os/clock.h"
#include "tool/export/pprof_writer.h"

/* The samples that have the same stack and labels. */
struct bucket {
    const struct group *group;
    const struct stack_node *stack;
    double values[PPROF_VALUES];
};

struct gathering {
    struct window window;
    struct grouper *grouper;
    struct pair_map buckets; /* by group and stack */
    struct coarseness coarseness;
    uint64_t start_wall_ns, duration_ns;
    uint64_t end_ns; /* of the window, in the capture being replayed */
};

static void add_sample(struct bucket *bucket, enum pprof_value objects, enum pprof_value space,
                       const struct sample *sample)
{
    bucket->values[objects] += sample->weight;
    bucket->values[space] += sample->weight * (double)sample->size;
}

static void allocate(void *context, struct sample *sample)
{
    struct gathering *gathering = context;
    if (sample->time_ns > gathering->window.to_ns || sample_kind(sample) != MEMORY_HEAP)
        return;
    const struct group *group = grouper_place(gathering->grouper, sample);
    if (!group)
        return;
    struct bucket *bucket = pair_map_get(&gathering->buckets, (uintptr_t)group, (uintptr_t)sample->stack);
    if (!bucket) {
        bucket = g_new(struct bucket, 1);
        *bucket = (struct bucket){group, sample->stack, {0}};
        pair_map_put(&gathering->buckets, (uintptr_t)group, (uintptr_t)sample->stack, bucket);
    }
    sample->user = bucket;
    bool is_in_window = sample->time_ns > gathering->window.from_ns || gathering->window.from_ns == 0;
    if (is_in_window && sample_is_new_heap_block(sample))
        add_sample(bucket, PPROF_ALLOC_OBJECTS, PPROF_ALLOC_SPACE, sample);
}

static void release(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    (void)by;
    if (sample->user && time_ns > ((struct gathering *)context)->window.to_ns)
        add_sample(sample->user, PPROF_INUSE_OBJECTS, PPROF_INUSE_SPACE, sample);
}

/* A process's blocks go with it. With no end to the window, though, they are what it left behind. */
static void survive(void *context, struct sample *sample, uint64_t time_ns)
{
    const struct gathering *gathering = context;
    if (sample->user && (gathering->window.to_ns == UINT64_MAX || time_ns >= gathering->end_ns ||
                         sample->thread->process->ending == ENDING_RUNNING))
        add_sample(sample->user, PPROF_INUSE_OBJECTS, PPROF_INUSE_SPACE, sample);
}

/* A running process that has nothing to record is later than its last event. */
static uint64_t end_of_window(const struct capture *capture, struct window window)
{
    uint64_t reached_ns = capture_duration(capture);
    EACH_POINTER (struct process, process, capture->processes)
        if (process->ending == ENDING_RUNNING && window.to_ns != UINT64_MAX)
            reached_ns = MAX(reached_ns, capture_time(capture, os_monotonic_ns()));
    return MIN(window.to_ns, reached_ns);
}

/* Each capture has its own time 0. Their sum is dated by the earliest, and lasts as long as the longest. */
static void gather(struct gathering *gathering, struct capture *capture, struct names *names)
{
    gathering->end_ns = end_of_window(capture, gathering->window);
    grouper_start_capture(gathering->grouper, capture);
    replay(capture, names, &(struct visitor){gathering, .allocate = allocate, .free = release, .survive = survive});
    coarseness_include(&gathering->coarseness, capture);

    /* The replay may have found events after the last that the headers knew of. */
    uint64_t end_ns = end_of_window(capture, gathering->window);
    uint64_t start_ns = MAX(gathering->window.from_ns, capture->kept_from_ns);
    uint64_t start_wall_ns = capture->manifest.start_wall_ns + start_ns;
    if (capture->has_manifest && (!gathering->start_wall_ns || start_wall_ns < gathering->start_wall_ns))
        gathering->start_wall_ns = start_wall_ns;
    gathering->duration_ns = MAX(gathering->duration_ns, end_ns - MIN(start_ns, end_ns));
}

static void write_bucket(struct pprof_writer *writer, const struct bucket *bucket, const struct folding *folding)
{
    if (bucket->values[PPROF_ALLOC_OBJECTS] == 0 && bucket->values[PPROF_INUSE_OBJECTS] == 0)
        return;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct pprof_frame));
    struct frame_cursor cursor = site_of(bucket->stack, folding);
    for (const struct source_frame *frame; (frame = frame_cursor_next(&cursor));)
        g_array_append_val(frames, ((struct pprof_frame){frame->function, frame->file, frame->line}));
    const struct group *group = bucket->group;
    pprof_add_sample(writer, &(struct pprof_sample){bucket->values, frames, group->type, group->thread, group->process,
                                                    group->size});
}

void export_pprof(const struct export_job *job)
{
    struct gathering gathering = {job->query.window, .grouper = grouper_new(&job->query, BY_LABELS)};
    EACH_POINTER (struct capture, capture, job->captures)
        gather(&gathering, capture, job->names);
    diagnostics_gather_all(job->diagnostics, job->captures);

    struct pprof_writer *writer = pprof_start();
    PAIR_MAP_EACH (entry, &gathering.buckets)
        write_bucket(writer, entry->value, &job->query.folding);
    if (gathering.coarseness.is_sampled)
        pprof_add_comment(writer, "The figures are estimates from samples.");
    EACH_POINTER (const char, warning, job->diagnostics->warnings)
        pprof_add_comment(writer, warning);
    pprof_finish(writer, job->output, gathering.start_wall_ns, gathering.duration_ns,
                 MAX(gathering.coarseness.mean_bytes, 1));
    pair_map_clear(&gathering.buckets, g_free);
    grouper_free(gathering.grouper);
}
