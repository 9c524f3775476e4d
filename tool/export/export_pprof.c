/* Windows work as a continuous profiler expects. The alloc figures cover the time after the start, up to and including
 * the end, so consecutive windows do not overlap. The inuse figures cover every block that was live at the end,
 * whenever it was allocated. */
#include "tool/export/export.h"

#include "os/clock.h"
#include "tool/export/pprof_fit.h"

/* The samples that have the same stack and labels. */
struct bucket {
    const struct group *group;
    const struct stack_node *stack;
    double values[PPROF_VALUES];
};

struct collector {
    struct window window;
    struct grouper *grouper;
    struct pair_map buckets; /* by group and stack */
    struct coarseness coarseness;
    uint64_t start_wall_ns, duration_ns;
    uint64_t end_ns;            /* of the window, in the capture being replayed */
    struct leak_results *leaks; /* NULL unless only the lost blocks are wanted */
};

static void add_sample(struct bucket *bucket, enum pprof_value objects, enum pprof_value space,
                       const struct sample *sample)
{
    bucket->values[objects] += sample->weight;
    bucket->values[space] += sample->weight * (double)sample->size;
}

static void allocate(void *context, struct sample *sample)
{
    struct collector *collector = context;
    if (sample->time_ns > collector->window.to_ns || sample_kind(sample) != MEMORY_HEAP)
        return;
    if (collector->leaks &&
        (!chain_is_lost(leak_results_find(collector->leaks, sample)) || sample->time_ns < collector->window.from_ns))
        return;
    const struct group *group = grouper_place(collector->grouper, sample);
    if (!group)
        return;
    struct bucket *bucket = pair_map_get(&collector->buckets, (uintptr_t)group, (uintptr_t)sample->stack);
    if (!bucket) {
        bucket = g_new(struct bucket, 1);
        *bucket = (struct bucket){group, sample->stack, {0}};
        pair_map_put(&collector->buckets, (uintptr_t)group, (uintptr_t)sample->stack, bucket);
    }
    sample->user = bucket;
    bool is_in_window = sample->time_ns > collector->window.from_ns || collector->window.from_ns == 0;
    if (is_in_window && !collector->leaks && sample_is_new_heap_block(sample))
        add_sample(bucket, PPROF_ALLOC_OBJECTS, PPROF_ALLOC_SPACE, sample);
}

static void release(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    (void)by;
    if (sample->user && time_ns > ((struct collector *)context)->window.to_ns)
        add_sample(sample->user, PPROF_INUSE_OBJECTS, PPROF_INUSE_SPACE, sample);
}

/* The blocks of a process that has ended are not in use. If the window has no end, they count, to show what was never
 * freed. */
static void survive(void *context, struct sample *sample, uint64_t time_ns)
{
    const struct collector *collector = context;
    if (sample->user && (collector->window.to_ns == UINT64_MAX || time_ns >= collector->end_ns ||
                         sample->holder->ending == ENDING_RUNNING))
        add_sample(sample->user, PPROF_INUSE_OBJECTS, PPROF_INUSE_SPACE, sample);
}

/* In a profile of the lost blocks, the alloc figures are the same as the inuse figures. */
static void add_lost(void *context, struct sample *sample, uint64_t time_ns)
{
    (void)context, (void)time_ns;
    if (!sample->user)
        return;
    add_sample(sample->user, PPROF_ALLOC_OBJECTS, PPROF_ALLOC_SPACE, sample);
    add_sample(sample->user, PPROF_INUSE_OBJECTS, PPROF_INUSE_SPACE, sample);
}

/* A running process may be idle, so the recording can extend past its last event. */
static uint64_t end_of_window(const struct capture *capture, struct window window)
{
    uint64_t reached_ns = capture_duration(capture);
    EACH_POINTER (struct process, process, capture->processes)
        if (process->ending == ENDING_RUNNING && window.to_ns != UINT64_MAX)
            reached_ns = MAX(reached_ns, capture_time(capture, os_monotonic_ns()));
    return MIN(window.to_ns, reached_ns);
}

/* Each capture has its own time 0. Their sum is dated by the earliest, and lasts as long as the longest. */
static void gather(struct collector *collector, struct capture *capture, const struct export_job *job)
{
    collector->end_ns = end_of_window(capture, collector->window);
    grouper_start_capture(collector->grouper, capture);
    collector->leaks = export_leak_results(job, capture);
    replay(capture, job->names,
           collector->leaks ? &(struct visitor){collector, .allocate = allocate, .survive = add_lost}
                            : &(struct visitor){collector, .allocate = allocate, .free = release, .survive = survive});
    g_clear_pointer(&collector->leaks, leak_results_free);
    coarseness_include(&collector->coarseness, capture);

    /* The replay may have found events later than any time in the headers. */
    uint64_t end_ns = end_of_window(capture, collector->window);
    uint64_t start_ns = MAX(collector->window.from_ns, capture->kept_from_ns);
    uint64_t start_wall_ns = capture->manifest.start_wall_ns + start_ns;
    if (capture->has_manifest && (!collector->start_wall_ns || start_wall_ns < collector->start_wall_ns))
        collector->start_wall_ns = start_wall_ns;
    collector->duration_ns = MAX(collector->duration_ns, end_ns - MIN(start_ns, end_ns));
}

static void add_row(GArray *rows, const struct bucket *bucket, const struct folding *folding)
{
    if (bucket->values[PPROF_ALLOC_OBJECTS] == 0 && bucket->values[PPROF_INUSE_OBJECTS] == 0)
        return;
    const struct group *group = bucket->group;
    struct pprof_row row = {.site = site_of(bucket->stack, folding),
                            .type = intern(group->type),
                            .thread = intern(group->thread),
                            .process = intern(group->process),
                            .size = group->size};
    memcpy(row.values, bucket->values, sizeof row.values);
    g_array_append_val(rows, row);
}

static struct pprof_writer *write_samples(struct collector *collector, const struct export_job *job)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct pprof_row));
    PAIR_MAP_EACH (entry, &collector->buckets)
        add_row(rows, entry->value, &job->query.folding);
    g_autoptr(GString) merged = g_string_new("");
    struct pprof_writer *writer = pprof_fit(rows, job->max_samples, merged);
    if (merged->len > 0) {
        g_string_prepend(merged, "merged to suit continuous profilers, with the totals unchanged: ");
        pprof_add_comment(writer, merged->str);
        diagnostics_add_note(job->diagnostics, "%s (--max-samples 0 merges nothing)", merged->str);
    }
    return writer;
}

void export_pprof(const struct export_job *job)
{
    struct collector collector = {job->query.window, .grouper = grouper_new(&job->query, BY_LABELS)};
    EACH_POINTER (struct capture, capture, job->captures)
        gather(&collector, capture, job);
    diagnostics_gather_all(job->diagnostics, job->captures);

    struct pprof_writer *writer = write_samples(&collector, job);
    if (collector.coarseness.is_sampled)
        pprof_add_comment(writer, "The figures are estimates from samples.");
    EACH_POINTER (const char, warning, job->diagnostics->warnings)
        pprof_add_comment(writer, warning);
    pprof_finish(writer, job->output, collector.start_wall_ns, collector.duration_ns,
                 MAX(collector.coarseness.mean_bytes, 1));
    pair_map_clear(&collector.buckets, g_free);
    grouper_free(collector.grouper);
}
