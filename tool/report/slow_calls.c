#include "tool/report/slow_calls.h"

#include "settings/patterns.h"

enum { WORST, MEDIAN };
enum verdict { UNJUDGED, MATCHES, DIFFERS };

/* Feeds a profile with what happens inside one call. */
struct close_up {
    const struct slow_call *of;
    struct call_profile *profile;
    struct visitor visitor;
    uint32_t depth;
    bool is_done;
};

struct search {
    struct slow_calls *found;
    const char *pattern;
    uint64_t limit;
    GByteArray *verdicts; /* by label id */
    uint64_t cutoff_ns;   /* no shorter call can be among the slowest */
    struct durations durations;
    GArray *examples;                    /* the first calls, while the median is exact */
    struct slow_call *example_by_bucket; /* and one of each length after that */

    GPtrArray *by_start;     /* the calls whose index is wanted */
    uint64_t *starts_before; /* how many calls start after the one before in by_start, and before this one */
    struct close_up close_ups[2];
    GHashTable *sites;
};

static bool is_target(struct search *search, const struct label *label)
{
    if (label->id == OTHER_SPANS_ID)
        return pattern_matches(search->pattern, label->name.data);
    while (search->verdicts->len <= label->id)
        g_byte_array_append(search->verdicts, &(guint8){UNJUDGED}, 1);
    guint8 *verdict = &search->verdicts->data[label->id];
    if (*verdict == UNJUDGED)
        *verdict = pattern_matches(search->pattern, label->name.data) ? MATCHES : DIFFERS;
    return *verdict == MATCHES;
}

static int compare_lengths(const void *first, const void *second)
{
    const struct finished_call *a = &((const struct slow_call *)first)->call;
    const struct finished_call *b = &((const struct slow_call *)second)->call;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void keep_slowest(struct search *search)
{
    GArray *slowest = search->found->slowest;
    g_array_sort(slowest, compare_lengths);
    if (search->limit && slowest->len > search->limit) {
        g_array_set_size(slowest, (guint)search->limit);
        search->cutoff_ns = g_array_index(slowest, struct slow_call, slowest->len - 1).call.total_ns;
    }
}

static void consider(void *context, const struct finished_call *call)
{
    struct search *search = context;
    GArray *slowest = search->found->slowest;
    if (!is_target(search, call->label))
        return;
    const char *name = call->label->name.data;
    struct slow_call candidate = {*call, call->label->id == OTHER_SPANS_ID ? intern(name) : name, 0};
    durations_add(&search->durations, call->total_ns);
    if (durations_are_exact(&search->durations))
        g_array_append_val(search->examples, candidate);
    search->example_by_bucket[histogram_bucket(call->total_ns)] = candidate;
    if (call->total_ns < search->cutoff_ns)
        return;
    g_array_append_val(slowest, candidate);
    if (search->limit && slowest->len > 2 * search->limit)
        keep_slowest(search);
}

static struct slow_call median_call(struct search *search)
{
    uint64_t median_ns = durations_percentile(&search->durations, 50);
    for (guint i = 0; i < search->examples->len; i++)
        if (g_array_index(search->examples, struct slow_call, i).call.total_ns == median_ns)
            return g_array_index(search->examples, struct slow_call, i);
    return search->example_by_bucket[histogram_bucket(median_ns)];
}

static bool starts_before(uint64_t time_ns, const struct recorded_thread *thread, const struct finished_call *call)
{
    return time_ns != call->start_ns ? time_ns < call->start_ns : thread->index < call->thread->index;
}

static int compare_starts(const void *first, const void *second)
{
    const struct finished_call *a = &(*(const struct slow_call *const *)first)->call;
    const struct finished_call *b = &(*(const struct slow_call *const *)second)->call;
    return starts_before(b->start_ns, b->thread, a) - starts_before(a->start_ns, a->thread, b);
}

static void count_start(struct search *search, const struct recorded_thread *thread, uint64_t time_ns)
{
    guint low = 0;
    for (guint high = search->by_start->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (starts_before(time_ns, thread, &((const struct slow_call *)search->by_start->pdata[middle])->call))
            high = middle;
        else
            low = middle + 1;
    }
    search->starts_before[low]++;
}

static bool is_inside(const struct close_up *close_up, const struct recorded_thread *thread)
{
    return close_up->depth > 0 && close_up->of->call.thread == thread;
}

static void begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct search *search = context;
    bool is_of_target = is_target(search, span->label);
    if (is_of_target && span->origin != ORIGIN_SPLIT)
        count_start(search, thread, span->begin_ns);
    for (struct close_up *close_up = search->close_ups; close_up <= search->close_ups + MEDIAN; close_up++) {
        const struct finished_call *call = &close_up->of->call;
        bool opens =
            is_of_target && !close_up->is_done && call->thread == thread &&
            (span->begin_ns == call->start_ns || (span->origin == ORIGIN_SPLIT && span->begin_ns > call->start_ns));
        if (opens || is_inside(close_up, thread)) {
            close_up->depth++;
            close_up->visitor.begin(close_up->profile, thread, span);
        }
    }
}

static void end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how)
{
    struct search *search = context;
    for (struct close_up *close_up = search->close_ups; close_up <= search->close_ups + MEDIAN; close_up++) {
        if (!is_inside(close_up, thread))
            continue;
        close_up->visitor.end(close_up->profile, thread, span, time_ns, how);
        close_up->is_done =
            --close_up->depth == 0 && time_ns >= close_up->of->call.start_ns + close_up->of->call.total_ns;
    }
}

static void allocate(void *context, struct sample *sample)
{
    struct search *search = context;
    for (int which = WORST; which <= MEDIAN; which++) {
        bool counts = is_inside(&search->close_ups[which], sample->thread) && sample_is_new_heap_block(sample);
        const struct group *group = counts ? grouper_place(search->found->grouper, sample) : NULL;
        if (!group)
            continue;
        GArray *sites = search->found->sites;
        if (!g_hash_table_contains(search->sites, group)) {
            g_hash_table_insert(search->sites, (void *)group, GUINT_TO_POINTER(sites->len));
            g_array_append_val(sites, ((struct site_contrast){.group = group}));
        }
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(search->sites, group));
        tally_add(&g_array_index(sites, struct site_contrast, position).allocated[which], sample->size, sample->weight);
    }
}

static int compare_callees(const void *first, const void *second)
{
    const struct callee_contrast *a = first;
    const struct callee_contrast *b = second;
    int64_t excess = (int64_t)(b->total_ns[WORST] - b->total_ns[MEDIAN] - a->total_ns[WORST] + a->total_ns[MEDIAN]);
    return (excess > 0) - (excess < 0);
}

static int compare_sites(const void *first, const void *second)
{
    const struct tally *a = ((const struct site_contrast *)first)->allocated;
    const struct tally *b = ((const struct site_contrast *)second)->allocated;
    double excess =
        b[WORST].bytes.estimate - b[MEDIAN].bytes.estimate - a[WORST].bytes.estimate + a[MEDIAN].bytes.estimate;
    return (excess > 0) - (excess < 0);
}

static void contrast_callees(struct search *search)
{
    const GPtrArray *functions[] = {search->close_ups[WORST].profile->functions,
                                    search->close_ups[MEDIAN].profile->functions};
    for (guint id = 0; id < MAX(functions[WORST]->len, functions[MEDIAN]->len); id++) {
        struct callee_contrast contrast = {0};
        for (int which = WORST; which <= MEDIAN; which++) {
            const struct function_stats *stats = id < functions[which]->len ? functions[which]->pdata[id] : NULL;
            if (!stats)
                continue;
            contrast.name = stats->name;
            contrast.calls[which] = stats->calls;
            contrast.self_ns[which] = stats->self_ns;
            contrast.total_ns[which] = stats->total_ns;
            /* Its total is the whole difference. What can set it apart is its own time. */
            if (stats->label && is_target(search, stats->label))
                contrast.total_ns[which] = stats->self_ns;
        }
        if (contrast.name)
            g_array_append_val(search->found->callees, contrast);
    }
    g_array_sort(search->found->callees, compare_callees);
    g_array_sort(search->found->sites, compare_sites);
}

static void look_closer(struct search *search, struct capture *capture, struct names *names)
{
    struct slow_calls *found = search->found;
    const struct query everything = DEFAULT_QUERY;
    g_autoptr(GPtrArray) by_start = search->by_start = g_ptr_array_new();
    for (guint i = 0; i < found->slowest->len; i++)
        g_ptr_array_add(by_start, &g_array_index(found->slowest, struct slow_call, i));
    g_ptr_array_add(by_start, &found->median);
    g_ptr_array_sort(by_start, compare_starts);
    g_autofree uint64_t *starts = search->starts_before = g_new0(uint64_t, by_start->len + 1);
    search->sites = g_hash_table_new(NULL, NULL);
    for (int which = WORST; which <= MEDIAN; which++) {
        struct close_up *close_up = &search->close_ups[which];
        close_up->of = which == WORST ? &g_array_index(found->slowest, struct slow_call, 0) : &found->median;
        close_up->profile = call_profile_new(capture, &everything);
        close_up->visitor = call_profile_visitor(close_up->profile);
    }
    grouper_start_capture(found->grouper, capture);
    replay(capture, names, &(struct visitor){search, .begin = begin, .end = end, .allocate = allocate});
    uint64_t index = 0;
    for (guint i = 0; i < by_start->len; i++)
        ((struct slow_call *)by_start->pdata[i])->index = index += starts[i];
    contrast_callees(search);
    g_hash_table_unref(search->sites);
    for (int which = WORST; which <= MEDIAN; which++)
        call_profile_free(search->close_ups[which].profile);
}

void slow_calls_find(struct slow_calls *found, struct capture *capture, struct names *names, const struct query *query,
                     const char *pattern, uint64_t limit)
{
    *found = (struct slow_calls){.slowest = g_array_new(FALSE, FALSE, sizeof(struct slow_call)),
                                 .callees = g_array_new(FALSE, FALSE, sizeof(struct callee_contrast)),
                                 .sites = g_array_new(FALSE, FALSE, sizeof(struct site_contrast)),
                                 .profile = call_profile_new(capture, query),
                                 .grouper = grouper_new(query, BY_SITE_AND_TYPE)};
    struct search search = {found,
                            pattern,
                            limit,
                            g_byte_array_new(),
                            .examples = g_array_new(FALSE, FALSE, sizeof(struct slow_call)),
                            .example_by_bucket = g_new0(struct slow_call, HISTOGRAM_BUCKETS)};
    found->profile->on_call = consider;
    found->profile->context = &search;
    struct visitor visitor = call_profile_visitor(found->profile);
    replay(capture, names, &visitor);
    found->profile->on_call = NULL;
    found->profile->context = NULL;
    keep_slowest(&search);
    found->call_count = search.durations.count;
    if (found->call_count > 0) {
        found->median = median_call(&search);
        look_closer(&search, capture, names);
    }
    durations_clear(&search.durations);
    g_byte_array_unref(search.verdicts);
    g_array_unref(search.examples);
    g_free(search.example_by_bucket);
}

void slow_calls_clear(struct slow_calls *found)
{
    g_array_unref(found->slowest);
    g_array_unref(found->callees);
    g_array_unref(found->sites);
    call_profile_free(found->profile);
    grouper_free(found->grouper);
}
