/* All the metrics of the heap, by any grouping, in one replay of each capture. */
#pragma once

#include "tool/report/estimate.h"
#include "tool/report/footprint.h"
#include "tool/report/groups.h"
#include "tool/report/leak_results.h"

enum metric {
    METRIC_ALLOCATED, /* in the window */
    METRIC_LIVE,      /* allocated in the window, and not freed by its end; under BY_HOLDER, by the leak scan */
    METRIC_PEAK,      /* live when the heap was at its largest within the window, whenever it was allocated */
    METRIC_CHURN,     /* allocated in the window, and freed within the query's short_lifetime_ns */
    METRIC_LOST,      /* allocated in the window, never freed, and not reached by the last leak scan */
    METRIC_COUNT,
};

enum sort_order { SORT_BYTES, SORT_COUNT };

static inline double tally_amount(const struct tally *tally, enum sort_order order)
{
    return order == SORT_COUNT ? tally->count.estimate : tally->bytes.estimate;
}

enum { CHART_COLUMNS = 64 };

/* The figures of one type within a group, or of one stack within that. */
struct cell {
    struct heap *heap;
    const struct group *group;
    const struct observed_type *observed;
    const struct stack_node *stack;   /* NULL unless stacks are kept */
    const struct holder_chain *chain; /* see leak_results_find; never NULL under BY_HOLDER */
    struct tally metrics[METRIC_COUNT];

    struct tally live_now, at_peak;
    uint64_t peak_number; /* the peak that `at_peak` is for; for a later peak, use `live_now` */
};

/* The blocks of one kind of memory, or of one pool. Heaps overlap, and are never summed. */
struct heap {
    const char *pool;      /* or NULL */
    struct pair_map cells; /* by observed type and stack, or by such a cell and a chain */
    struct cell *last_cell;
    struct tally totals[METRIC_COUNT];
    uint64_t samples_seen;
    /* Of the last capture: */
    uint64_t peak_ns;
    double chart[CHART_COLUMNS]; /* the highest live bytes in each column of the window */

    double live_bytes, peak_bytes;
    uint64_t peak_number;
    uint32_t column;
    uint64_t column_end_ns;
    bool is_in_window;
};

struct heap_profile {
    const struct query *query;
    struct grouper *grouper;
    enum grouping grouping;
    bool keeps_stacks;
    struct heap heaps[MEMORY_KINDS];  /* MEMORY_POOL has the custom blocks without a pool name */
    GPtrArray *all_heaps;             /* `heaps`, and then one for each named pool */
    GHashTable *pools;                /* the named pools' heaps, by name */
    struct heap excluded[EXCLUSIONS]; /* the heap's blocks that the filters left out; not in `all_heaps` */
    uint64_t samples_seen;
    struct footprint footprint; /* of the last capture */
    struct coarseness coarseness;
    uint32_t capture_count;
    struct window shown; /* the part of the window for which the last capture has every event */
    uint64_t live_until_ns;
    struct leak_results *leaks; /* of the capture that is being added, or NULL */
    struct scan_overview scans; /* of all the captures */
};

struct heap_profile *heap_profile_new(const struct query *query, enum grouping grouping, bool keeps_stacks);
void heap_profile_free(struct heap_profile *profile);

/* Captures are summed. Each has its own time 0, and its own peak. */
void heap_profile_add(struct heap_profile *profile, struct capture *capture, struct names *names);

/* Under BY_HOLDER, a profile has only the blocks that the leak scans saw. */
static inline bool heap_profile_has(const struct heap_profile *profile, enum metric metric)
{
    return metric == METRIC_LOST ? profile->scans.scanned > 0 : metric == METRIC_LIVE || profile->grouping != BY_HOLDER;
}

/* The estimate for one of a heap's totals, or for a part of that total. */
struct estimate heap_profile_estimate(const struct heap_profile *profile, const struct tally *tally, enum metric metric,
                                      bool is_total, double z);

static inline struct estimate heap_profile_total(const struct heap_profile *profile, const struct heap *heap,
                                                 enum metric metric)
{
    return heap_profile_estimate(profile, &heap->totals[metric], metric, true, Z_95);
}

struct row {
    const struct group *group;
    enum metric metric;
    struct tally tally;
    GPtrArray *cells;
};

/* The groups that have samples in a metric, with the most bytes or blocks first. */
GPtrArray *heap_rows(const struct heap *heap, enum metric metric, enum sort_order order);
/* Orders groups whose figures are equal. */
int group_compare(const struct group *a, const struct group *b);
