#include "tool/report/heap_profile.h"

enum { MAX_POOLS = 256 };
#define OTHER_POOLS "(other pools)"

struct heap_profile *heap_profile_new(const struct query *query, enum grouping grouping, bool keeps_stacks)
{
    struct heap_profile *profile = g_new0(struct heap_profile, 1);
    profile->query = query;
    profile->grouper = grouper_new(query, grouping);
    profile->grouping = grouping;
    profile->keeps_stacks = keeps_stacks;
    profile->all_heaps = g_ptr_array_new();
    profile->pools = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int kind = 0; kind < MEMORY_KINDS; kind++)
        g_ptr_array_add(profile->all_heaps, &profile->heaps[kind]);
    return profile;
}

void heap_profile_free(struct heap_profile *profile)
{
    EACH_POINTER (struct heap, heap, profile->all_heaps)
        pair_map_clear(&heap->cells, g_free);
    for (int i = 0; i < EXCLUSIONS; i++)
        pair_map_clear(&profile->excluded[i].cells, g_free);
    g_ptr_array_unref(profile->all_heaps);
    g_hash_table_unref(profile->pools);
    grouper_free(profile->grouper);
    g_free(profile);
}

static void start_capture(const struct heap_profile *profile, struct heap *heap)
{
    memset(heap->chart, 0, sizeof heap->chart);
    heap->live_bytes = heap->peak_bytes = 0;
    heap->column = 0;
    heap->column_end_ns = heap->peak_ns = profile->shown.from_ns;
    heap->is_in_window = false;
}

static struct heap *heap_of_pool(struct heap_profile *profile, const char *name)
{
    struct heap *heap = g_hash_table_lookup(profile->pools, name);
    if (!heap && g_hash_table_size(profile->pools) >= MAX_POOLS)
        heap = g_hash_table_lookup(profile->pools, name = intern(OTHER_POOLS));
    if (!heap) {
        heap = g_new0(struct heap, 1);
        heap->pool = name;
        start_capture(profile, heap);
        g_hash_table_insert(profile->pools, (void *)name, heap);
        g_ptr_array_add(profile->all_heaps, heap);
    }
    return heap;
}

/* Peaks are recorded lazily: a cell copies its live figures only when it first changes after a new peak. */
static inline void keep_peak(const struct heap *heap, struct cell *cell)
{
    if (cell->peak_number != heap->peak_number) {
        cell->at_peak = cell->live_now;
        /* These may come from blocks freed before the peak. The blocks live at the peak set them again when they
         * end. */
        cell->at_peak.bytes.largest_step = cell->at_peak.count.largest_step = 0;
        cell->peak_number = heap->peak_number;
    }
}

static inline void note_level(struct heap *heap, uint64_t time_ns)
{
    heap->chart[heap->column] = MAX(heap->chart[heap->column], heap->live_bytes);
    if (heap->live_bytes > heap->peak_bytes) {
        heap->peak_bytes = heap->live_bytes;
        heap->peak_ns = time_ns;
        heap->peak_number++;
    }
}

static void enter_columns(const struct heap_profile *profile, struct heap *heap, uint64_t time_ns)
{
    struct window shown = profile->shown;
    uint64_t width = (shown.to_ns - shown.from_ns) / CHART_COLUMNS + 1;
    if (!heap->is_in_window)
        note_level(heap, shown.from_ns);
    heap->is_in_window = true;
    while (heap->column + 1 < CHART_COLUMNS && time_ns >= shown.from_ns + (heap->column + 1) * width)
        heap->chart[++heap->column] = heap->live_bytes;
    heap->column_end_ns = heap->column + 1 < CHART_COLUMNS ? shown.from_ns + (heap->column + 1) * width : UINT64_MAX;
}

static inline void advance(const struct heap_profile *profile, struct heap *heap, uint64_t time_ns)
{
    if (G_UNLIKELY(time_ns >= heap->column_end_ns))
        enter_columns(profile, heap, time_ns);
}

static struct cell *cell_of_chain(const struct cell *plain, const struct holder_chain *chain)
{
    struct cell *cell = pair_map_get(&plain->heap->cells, (uintptr_t)plain, (uintptr_t)chain);
    if (!cell) {
        cell = g_new(struct cell, 1);
        *cell = (struct cell){plain->heap, plain->group, plain->observed, plain->stack, .chain = chain};
        pair_map_put(&plain->heap->cells, (uintptr_t)plain, (uintptr_t)chain, cell);
    }
    return cell;
}

static void allocate(void *context, struct sample *sample)
{
    struct heap_profile *profile = context;
    const struct query *query = profile->query;
    if (G_UNLIKELY(query->memory) &&
        ((int)sample_kind(sample) != query->memory || g_strcmp0(sample->pool, query->pool) != 0))
        return;
    uint64_t time_ns = sample_arrival_ns(sample);
    const struct observed_type *observed = grouper_observe(profile->grouper, sample);
    enum exclusion exclusion = EXCLUSIONS;
    if (!observed && sample_kind(sample) == MEMORY_HEAP)
        observed = grouper_explain(profile->grouper, sample, &exclusion);
    if (!observed || sample->time_ns > profile->query->window.to_ns)
        return;
    const struct holder_chain *chain = G_UNLIKELY(profile->leaks) ? leak_results_find(profile->leaks, sample) : NULL;
    if (G_UNLIKELY(profile->grouping == BY_HOLDER)) {
        if (!chain || sample_kind(sample) == MEMORY_MAPPING)
            return;
        observed = exclusion == EXCLUSIONS ? grouper_holder(profile->grouper, chain->holder) : observed;
    }
    struct heap *heap = exclusion != EXCLUSIONS ? &profile->excluded[exclusion]
                        : query->memory         ? &profile->heaps[MEMORY_HEAP]
                        : sample->pool          ? heap_of_pool(profile, sample->pool)
                                                : &profile->heaps[sample_kind(sample)];
    const struct stack_node *stack = profile->keeps_stacks ? sample->stack : NULL;
    struct cell *cell = heap->last_cell;
    if (!cell || cell->observed != observed || cell->stack != stack)
        cell = pair_map_get(&heap->cells, (uintptr_t)observed, (uintptr_t)stack);
    if (G_UNLIKELY(!cell)) {
        cell = g_new(struct cell, 1);
        *cell = (struct cell){.heap = heap, .group = observed->group, .observed = observed, .stack = stack};
        pair_map_put(&heap->cells, (uintptr_t)observed, (uintptr_t)stack, cell);
    }
    heap->last_cell = cell;
    sample->user = cell = G_UNLIKELY(chain) ? cell_of_chain(cell, chain) : cell;
    advance(profile, heap, time_ns);
    keep_peak(heap, cell);
    tally_add(&cell->live_now, sample->size, sample->weight);
    heap->live_bytes += (double)sample->size * sample->weight;
    heap->samples_seen++;
    profile->samples_seen += exclusion == EXCLUSIONS;
    if (sample->time_ns >= profile->query->window.from_ns && !(sample->flags & SAMPLE_CARRIED))
        tally_add(&cell->metrics[METRIC_ALLOCATED], sample->size, sample->weight);
    if (time_ns >= profile->shown.from_ns)
        note_level(heap, time_ns);
}

static inline bool is_live_at_end(const struct heap_profile *profile, const struct cell *cell, uint64_t time_ns,
                                  bool is_freed)
{
    if (G_UNLIKELY(profile->grouping == BY_HOLDER))
        return !is_freed || time_ns > cell->chain->scan_ns;
    return time_ns > profile->live_until_ns || (!is_freed && profile->live_until_ns == UINT64_MAX);
}

static inline void end_lifetime(struct heap_profile *profile, const struct sample *sample, uint64_t time_ns,
                                bool is_freed)
{
    struct cell *cell = sample->user;
    const struct query *query = profile->query;
    footprint_add_lifetime(&profile->footprint, sample, time_ns);
    if (!cell)
        return;
    if (sample->time_ns >= query->window.from_ns) {
        if (is_live_at_end(profile, cell, time_ns, is_freed))
            tally_add(&cell->metrics[METRIC_LIVE], sample->size, sample->weight);
        if (!is_freed && chain_is_lost(cell->chain))
            tally_add(&cell->metrics[METRIC_LOST], sample->size, sample->weight);
        tally_add_if(&cell->metrics[METRIC_CHURN], sample->size, sample->weight,
                     is_freed & !(sample->flags & SAMPLE_CARRIED) &
                         (time_ns - sample->time_ns < query->short_lifetime_ns));
    }
    struct heap *heap = cell->heap;
    advance(profile, heap, time_ns);
    keep_peak(heap, cell);
    struct tally *at_peak = &cell->at_peak;
    if (sample->weight > 1 && at_peak->samples > 0 && sample_arrival_ns(sample) <= heap->peak_ns) {
        at_peak->bytes.largest_step = MAX(at_peak->bytes.largest_step, (double)sample->size * sample->weight);
        at_peak->count.largest_step = MAX(at_peak->count.largest_step, sample->weight);
    }
    tally_remove(&cell->live_now, sample->size, sample->weight);
    heap->live_bytes -= (double)sample->size * sample->weight;
}

static void release(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    (void)by;
    end_lifetime(context, sample, time_ns, true);
}

static void survive(void *context, struct sample *sample, uint64_t time_ns)
{
    end_lifetime(context, sample, time_ns, false);
}

static void hand_over(void *context, struct sample *sample, const struct process *heir, uint64_t time_ns)
{
    (void)heir;
    /* A holder that has no more events hands over a moment before its last reading. */
    const struct process *holder = sample->holder;
    footprint_add_lifetime(&((struct heap_profile *)context)->footprint, sample,
                           holder->ancestry.leaves_at_once ? holder->end_ns : time_ns);
}

static void finish_capture(struct heap *heap)
{
    memset(heap->totals, 0, sizeof heap->totals);
    PAIR_MAP_EACH (entry, &heap->cells) {
        struct cell *cell = entry->value;
        keep_peak(heap, cell);
        tally_merge(&cell->metrics[METRIC_PEAK], &cell->at_peak);
        cell->at_peak = (struct tally){0};
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            tally_merge(&heap->totals[metric], &cell->metrics[metric]);
    }
}

void heap_profile_add(struct heap_profile *profile, struct capture *capture, struct names *names)
{
    struct window window = profile->query->window;
    uint64_t duration = capture_duration(capture);
    uint64_t from_ns =
        capture->kept_from_ns > window.to_ns ? window.from_ns : MAX(window.from_ns, capture->kept_from_ns);
    profile->shown = (struct window){from_ns, MAX(from_ns, MIN(window.to_ns, duration))};
    /* If the window reaches the end of the capture, "live" means not freed when the process ended. */
    profile->live_until_ns = window.to_ns < duration ? window.to_ns : UINT64_MAX;
    EACH_POINTER (struct heap, heap, profile->all_heaps)
        start_capture(profile, heap);
    for (int i = 0; i < EXCLUSIONS; i++)
        start_capture(profile, &profile->excluded[i]);
    footprint_start(&profile->footprint, capture, profile->shown);
    grouper_start_capture(profile->grouper, capture);
    profile->leaks = leak_results_new(capture, names, profile->query, profile->grouping == BY_HOLDER);
    if (profile->leaks)
        scan_overview_add(&profile->scans, capture);
    replay(
        capture, names,
        &(struct visitor){profile, .allocate = allocate, .free = release, .survive = survive, .hand_over = hand_over});
    EACH_POINTER (struct heap, heap, profile->all_heaps)
        finish_capture(heap);
    for (int i = 0; i < EXCLUSIONS; i++)
        finish_capture(&profile->excluded[i]);
    g_clear_pointer(&profile->leaks, leak_results_free);
    /* Every mapping is recorded, whatever the rate. */
    if (profile->query->memory != MEMORY_MAPPING)
        coarseness_include(&profile->coarseness, capture);
    profile->capture_count++;
}

struct estimate heap_profile_estimate(const struct heap_profile *profile, const struct tally *tally, enum metric metric,
                                      bool is_total, double z)
{
    struct confidence confidence = {z, z, is_total || profile->grouping == BY_THREAD || profile->grouping == BY_PROCESS,
                                    profile->grouping == BY_SIZE};
    /* A peak is the largest of as many estimates as there were samples, so it tends to be too high. */
    if (metric == METRIC_PEAK && profile->coarseness.is_sampled)
        confidence.z_low = MAX(z, z_for_many((double)profile->samples_seen));
    return tally_estimate(tally, &profile->coarseness, confidence);
}

int group_compare(const struct group *a, const struct group *b)
{
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : (a->line > b->line) - (a->line < b->line);
}

static int compare_rows(const void *first, const void *second, void *order)
{
    const struct row *a = *(const struct row *const *)first;
    const struct row *b = *(const struct row *const *)second;
    if (*(enum sort_order *)order == SORT_COUNT && a->tally.count.estimate != b->tally.count.estimate)
        return a->tally.count.estimate > b->tally.count.estimate ? -1 : 1;
    if (a->tally.bytes.estimate != b->tally.bytes.estimate)
        return a->tally.bytes.estimate > b->tally.bytes.estimate ? -1 : 1;
    return group_compare(a->group, b->group);
}

static void free_row(void *row)
{
    g_ptr_array_unref(((struct row *)row)->cells);
    g_free(row);
}

GPtrArray *heap_rows(const struct heap *heap, enum metric metric, enum sort_order order)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func(free_row);
    g_autoptr(GHashTable) by_group = g_hash_table_new(NULL, NULL);
    PAIR_MAP_EACH (entry, &heap->cells) {
        struct cell *cell = entry->value;
        if (cell->metrics[metric].samples == 0)
            continue;
        const struct group *group = group_row(cell->group);
        struct row *row = g_hash_table_lookup(by_group, group);
        if (!row) {
            row = g_new(struct row, 1);
            *row = (struct row){.group = group, .metric = metric, .cells = g_ptr_array_new()};
            g_hash_table_insert(by_group, (void *)group, row);
            g_ptr_array_add(rows, row);
        }
        tally_merge(&row->tally, &cell->metrics[metric]);
        g_ptr_array_add(row->cells, cell);
    }
    g_ptr_array_sort_with_data(rows, compare_rows, &order);
    return rows;
}
