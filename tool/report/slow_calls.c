#include "tool/report/slow_calls.h"

enum { WORST, MEDIAN };
enum match { UNTESTED, MATCHES, DIFFERS };

/* Profiles the events inside one call. */
struct call_detail {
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
    GByteArray *matches; /* by label id */
    uint64_t cutoff_ns;  /* no shorter call can be among the slowest */
    struct durations durations;
    GArray *examples;                    /* the first calls, while the median is exact */
    struct slow_call *example_by_bucket; /* and after that, one for each histogram bucket */

    GPtrArray *by_start;     /* the calls whose index is wanted */
    uint64_t *starts_before; /* for each call of by_start: the calls that start since the previous one */
    uint32_t *depths;        /* by thread index */
    bool has_uncounted;      /* it is called inside the calls that --keep-slow watches, where dropping loses count */
    struct call_detail details[2];
    GHashTable *sites;
    struct call_usages *usages;
};

static bool is_target(struct search *search, const struct label *label)
{
    if (label->id == OTHER_SPANS_ID)
        return label_matches(search->pattern, label);
    while (search->matches->len <= label->id)
        g_byte_array_append(search->matches, &(guint8){UNTESTED}, 1);
    guint8 *match = &search->matches->data[label->id];
    if (*match == UNTESTED)
        *match = label_matches(search->pattern, label) ? MATCHES : DIFFERS;
    return *match == MATCHES;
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
    struct slow_call candidate = {*call, call->label->id == OTHER_SPANS_ID ? intern(name) : name, .index = 0};
    search->example_by_bucket[histogram_bucket(call->total_ns)] = candidate;
    if (call->is_example)
        return;
    durations_add(&search->durations, call->total_ns);
    if (durations_are_listed(&search->durations))
        g_array_append_val(search->examples, candidate);
    if (call->total_ns < search->cutoff_ns)
        return;
    g_array_append_val(slowest, candidate);
    if (search->limit && slowest->len > 2 * search->limit)
        keep_slowest(search);
}

static struct slow_call median_call(struct search *search)
{
    uint64_t median_ns = search->found->median_ns;
    for (guint i = 0; i < search->examples->len; i++)
        if (g_array_index(search->examples, struct slow_call, i).call.total_ns == median_ns)
            return g_array_index(search->examples, struct slow_call, i);
    uint32_t middle = histogram_bucket(median_ns);
    for (uint32_t distance = 0; distance < HISTOGRAM_BUCKETS; distance++) {
        if (distance <= middle && search->example_by_bucket[middle - distance].name)
            return search->example_by_bucket[middle - distance];
        if (middle + distance < HISTOGRAM_BUCKETS && search->example_by_bucket[middle + distance].name)
            return search->example_by_bucket[middle + distance];
    }
    return (struct slow_call){0};
}

static void add_dropped(struct search *search)
{
    const struct call_profile *profile = search->found->profile;
    for (guint i = 0; i < profile->dropped->len; i++) {
        const struct dropped_calls *dropped = &g_array_index(profile->dropped, struct dropped_calls, i);
        if (!is_target(search, dropped->label))
            continue;
        call_profile_add_durations(profile, dropped, &search->durations);
        search->found->name = dropped->label->name.data;
    }
    search->found->dropped_count = search->durations.count;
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

/* The position in by_start of the first call that starts later. */
static guint first_after(const struct search *search, const struct recorded_thread *thread, uint64_t time_ns)
{
    guint low = 0;
    for (guint high = search->by_start->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (starts_before(time_ns, thread, &((const struct slow_call *)search->by_start->pdata[middle])->call))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool is_inside(const struct call_detail *detail, const struct recorded_thread *thread)
{
    return detail->depth > 0 && detail->of->call.thread == thread;
}

static void begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    struct search *search = context;
    call_usages_take_event(search->usages, thread, span->begin_ns);
    bool is_of_target = is_target(search, span->label);
    if (is_of_target && (span->origin == ORIGIN_NEW || span->origin == ORIGIN_RESUMED))
        search->starts_before[first_after(search, thread, span->begin_ns)]++;
    bool is_nested = search->depths[thread->index]++ > 0;
    search->has_uncounted |= is_of_target && is_nested && thread->process->file.header.filter.slow_ns;
    struct span counted = *span;
    counted.origin = span->origin == ORIGIN_EXAMPLE ? ORIGIN_NEW : span->origin;
    for (struct call_detail *detail = search->details; detail <= search->details + MEDIAN; detail++) {
        const struct finished_call *call = &detail->of->call;
        bool opens =
            is_of_target && !detail->is_done && call->thread == thread &&
            (span->begin_ns == call->start_ns || (span->origin == ORIGIN_SPLIT && span->begin_ns > call->start_ns));
        if (opens || is_inside(detail, thread)) {
            detail->depth++;
            detail->visitor.begin(detail->profile, thread, &counted);
        }
    }
}

static void end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how)
{
    struct search *search = context;
    search->depths[thread->index]--;
    call_usages_take_event(search->usages, thread, time_ns);
    if (span->label->kind == LABEL_STALL)
        call_usages_take_stall(search->usages, thread, span->begin_ns, time_ns);
    for (struct call_detail *detail = search->details; detail <= search->details + MEDIAN; detail++) {
        if (!is_inside(detail, thread))
            continue;
        detail->visitor.end(detail->profile, thread, span, time_ns, how);
        detail->is_done = --detail->depth == 0 && time_ns >= detail->of->call.start_ns + detail->of->call.total_ns;
    }
}

static void take_usage(void *context, const struct recorded_thread *thread, const struct usage *usage)
{
    call_usages_take_usage(((struct search *)context)->usages, thread, usage);
}

static void allocate(void *context, struct sample *sample)
{
    struct search *search = context;
    for (int which = WORST; which <= MEDIAN; which++) {
        bool counts = is_inside(&search->details[which], sample->thread) && sample_is_new_heap_block(sample);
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

/* By total time, every wrapper around the function that was slow would come before it. */
static int compare_callees(const void *first, const void *second)
{
    const struct callee_contrast *a = first;
    const struct callee_contrast *b = second;
    int64_t excess = (int64_t)(b->self_ns[WORST] - b->self_ns[MEDIAN] - a->self_ns[WORST] + a->self_ns[MEDIAN]);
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
    const GPtrArray *functions[] = {search->details[WORST].profile->functions,
                                    search->details[MEDIAN].profile->functions};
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
            /* The target's total time is the whole difference, which explains nothing, so compare its self time. */
            if (stats->label && is_target(search, stats->label))
                contrast.total_ns[which] = stats->self_ns;
        }
        if (contrast.name)
            g_array_append_val(search->found->callees, contrast);
    }
    g_array_sort(search->found->callees, compare_callees);
    g_array_sort(search->found->sites, compare_sites);
}

/* Dropped calls are counted in batches. A thread ends its batch at each slow call, but another thread's may lie across
 * that call's start. */
static void count_dropped_starts(struct search *search, const struct capture *capture, struct names *names)
{
    g_autoptr(GArray) all = dropped_calls_list(capture, names);
    for (guint i = 0; i < all->len; i++) {
        const struct dropped_calls *dropped = &g_array_index(all, struct dropped_calls, i);
        if (!is_target(search, dropped->label))
            continue;
        guint after = first_after(search, dropped->thread, dropped->last_ns);
        for (guint at = first_after(search, dropped->thread, dropped->first_ns); at < after; at++)
            ((struct slow_call *)search->by_start->pdata[at])->has_index = false;
        uint64_t duration_ns;
        for (uint32_t bucket = 0; bucket < dropped->bucket_count; bucket++)
            search->starts_before[after] += dropped_calls_bucket(dropped, bucket, &duration_ns);
    }
}

static void number_calls(struct search *search, const struct capture *capture, struct names *names)
{
    /* The batches that a killed process had not written follow its thread's slow calls, but maybe not another's. */
    EACH_POINTER (struct process, process, capture->processes)
        search->has_uncounted |= capture->threads->len > 1 && dropped_calls_missing(process) > 0;
    EACH_POINTER (struct slow_call, slow, search->by_start)
        slow->has_index = !search->has_uncounted;
    count_dropped_starts(search, capture, names);
    uint64_t index = 0;
    for (guint i = 0; i < search->by_start->len; i++)
        ((struct slow_call *)search->by_start->pdata[i])->index = index += search->starts_before[i];
}

static void compare_with_median(struct search *search, struct capture *capture, struct names *names)
{
    struct slow_calls *found = search->found;
    const struct query everything = DEFAULT_QUERY;
    g_autoptr(GPtrArray) by_start = search->by_start = g_ptr_array_new();
    for (guint i = 0; i < found->slowest->len; i++)
        g_ptr_array_add(by_start, &g_array_index(found->slowest, struct slow_call, i));
    g_ptr_array_add(by_start, &found->median);
    g_ptr_array_sort(by_start, compare_starts);
    search->usages = call_usages_new(capture);
    EACH_POINTER (struct slow_call, slow, by_start)
        call_usages_add(search->usages, &slow->call, &slow->spent);
    if (found->median.call.is_example)
        g_ptr_array_remove(by_start, &found->median);
    search->starts_before = g_new0(uint64_t, by_start->len + 1);
    search->depths = g_new0(uint32_t, capture->threads->len);
    search->sites = g_hash_table_new(NULL, NULL);
    for (int which = WORST; which <= MEDIAN; which++) {
        struct call_detail *detail = &search->details[which];
        detail->of = which == WORST ? &g_array_index(found->slowest, struct slow_call, 0) : &found->median;
        detail->profile = call_profile_new(capture, &everything);
        detail->visitor = call_profile_visitor(detail->profile);
    }
    grouper_start_capture(found->grouper, capture);
    replay(capture, names,
           &(struct visitor){search, .begin = begin, .end = end, .allocate = allocate, .usage = take_usage,
                             .sees_examples = found->dropped_count > 0});
    call_usages_finish(search->usages);
    number_calls(search, capture, names);
    contrast_callees(search);
    g_hash_table_unref(search->sites);
    g_free(search->starts_before);
    g_free(search->depths);
    for (int which = WORST; which <= MEDIAN; which++)
        call_profile_free(search->details[which].profile);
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
    call_profile_add_dropped(found->profile, capture, names);
    add_dropped(&search);
    struct visitor visitor = call_profile_visitor(found->profile);
    visitor.sees_examples = found->dropped_count > 0;
    replay(capture, names, &visitor);
    found->profile->on_call = NULL;
    found->profile->context = NULL;
    keep_slowest(&search);
    found->call_count = search.durations.count;
    found->median_ns = durations_percentile(&search.durations, 50);
    found->max_ns = search.durations.max;
    found->median = median_call(&search);
    if (found->dropped_count == 0)
        found->median_ns = found->median.call.total_ns;
    if (found->slowest->len > 0) {
        found->name = g_array_index(found->slowest, struct slow_call, 0).name;
        compare_with_median(&search, capture, names);
    }
    durations_clear(&search.durations);
    g_byte_array_unref(search.matches);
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
