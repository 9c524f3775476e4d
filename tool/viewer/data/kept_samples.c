#include "tool/viewer/data/kept_samples.h"

#include <stdlib.h>

/* The heap's curve and its leaks depend on a few long-lived blocks, so those are up to this many times more likely to
 * be kept. */
#define LONG_LIFETIME_BONUS 30.0
/* Fixed, so that one capture always gives the same page. */
enum { SEED = 1 };

struct collector {
    struct kept_samples *kept;
    struct visitor calls;
    struct window window;
    uint64_t limit, event;
    double duration_ns;
    GRand *random;
    uint32_t *depths; /* by thread index */
    struct call_usages *usages;
    struct leak_results *leaks; /* or NULL */
    GHashTable *chains;         /* of the live samples, by `user` */
};

/* A sample's event number and call depth are packed into its `user` field until it ends. */
enum { DEPTH_BITS = 22 };
_Static_assert(MAX_CALL_DEPTH < 1 << DEPTH_BITS && sizeof(void *) == sizeof(uint64_t),
               "an event number and a depth fit a pointer");

static int compare_priorities(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

void kept_samples_reduce(struct kept_samples *kept, uint64_t limit)
{
    guint count = kept->samples->len;
    if (count <= limit)
        return;
    struct kept_sample *samples = (struct kept_sample *)(void *)kept->samples->data;
    g_autofree double *priorities = g_new(double, count);
    for (guint i = 0; i < count; i++)
        priorities[i] = samples[i].priority;
    qsort(priorities, count, sizeof *priorities, compare_priorities);
    kept->threshold = priorities[limit];
    guint left = 0;
    for (guint i = 0; i < count; i++)
        if (samples[i].priority > kept->threshold)
            samples[left++] = samples[i];
    g_array_set_size(kept->samples, left);
}

static void begin(void *context, const struct recorded_thread *thread, const struct span *span)
{
    const struct visitor *calls = &((struct collector *)context)->calls;
    ((struct collector *)context)->depths[thread->index]++;
    call_usages_take_event(((struct collector *)context)->usages, thread, span->begin_ns);
    calls->begin(calls->context, thread, span);
}

static void end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how)
{
    const struct visitor *calls = &((struct collector *)context)->calls;
    ((struct collector *)context)->depths[thread->index]--;
    struct call_usages *usages = ((struct collector *)context)->usages;
    call_usages_take_event(usages, thread, time_ns);
    if (span->label->kind == LABEL_STALL)
        call_usages_take_stall(usages, thread, span->begin_ns, time_ns);
    calls->end(calls->context, thread, span, time_ns, how);
}

static void take_usage(void *context, const struct recorded_thread *thread, const struct usage *usage)
{
    call_usages_take_usage(((struct collector *)context)->usages, thread, usage);
}

static void end_thread(void *context, struct recorded_thread *thread)
{
    const struct visitor *calls = &((struct collector *)context)->calls;
    calls->end_thread(calls->context, thread);
}

static void allocate(void *context, struct sample *sample)
{
    struct collector *collector = context;
    collector->calls.allocate(collector->calls.context, sample);
    sample->user = GSIZE_TO_POINTER(++collector->event << DEPTH_BITS | collector->depths[sample->thread->index]);
    const struct holder_chain *chain =
        sample_kind(sample) == MEMORY_MAPPING ? NULL : leak_results_find(collector->leaks, sample);
    if (chain)
        g_hash_table_insert(collector->chains, sample->user, (void *)chain);
}

static void end_lifetime(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    struct collector *collector = context;
    struct kept_samples *kept = collector->kept;
    const struct group *site = grouper_place(kept->sites, sample);
    const struct group *type = grouper_place(kept->types, sample);
    void *chain = NULL;
    if (collector->leaks)
        g_hash_table_steal_extended(collector->chains, sample->user, NULL, &chain);
    kept->earlier += time_ns < collector->window.from_ns;
    if (sample->time_ns > collector->window.to_ns || time_ns < collector->window.from_ns)
        return;
    kept->seen++;
    double share_of_time = MIN(1, (double)(time_ns - sample->time_ns) / collector->duration_ns);
    double importance = sample->weight * ((double)sample->size + 1) * (1 + LONG_LIFETIME_BONUS * share_of_time);
    double priority = importance / (1 - g_rand_double(collector->random));
    if (!(priority > kept->threshold))
        return;
    uint64_t packed = GPOINTER_TO_SIZE(sample->user);
    struct kept_sample whole = {*sample,
                                site,
                                type,
                                time_ns,
                                by,
                                .begin_event = packed >> DEPTH_BITS,
                                .end_event = ++collector->event,
                                .depth = packed & ((1 << DEPTH_BITS) - 1),
                                .importance = importance,
                                .priority = priority};
    if (chain && (!by || time_ns > ((const struct holder_chain *)chain)->scan_ns))
        whole.chain = chain;
    g_array_append_val(kept->samples, whole);
    if (kept->samples->len > collector->limit + collector->limit / 2)
        kept_samples_reduce(kept, collector->limit);
}

static void survive(void *context, struct sample *sample, uint64_t time_ns)
{
    end_lifetime(context, sample, NULL, MAX(time_ns, sample->time_ns));
}

static int compare_begin_events(const void *first, const void *second)
{
    const struct kept_sample *a = first;
    const struct kept_sample *b = second;
    return (a->begin_event > b->begin_event) - (a->begin_event < b->begin_event);
}

void kept_samples_gather(struct kept_samples *kept, struct capture *capture, struct names *names,
                         const struct query *query, uint64_t limit, struct call_profile *calls,
                         struct call_usages *usages)
{
    *kept = (struct kept_samples){g_array_new(FALSE, FALSE, sizeof(struct kept_sample)),
                                  .sites = grouper_new(query, BY_SITE), .types = grouper_new(query, BY_TYPE)};
    grouper_start_capture(kept->sites, capture);
    grouper_start_capture(kept->types, capture);
    struct window window = query->window;
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autofree uint32_t *depths = g_new0(uint32_t, capture->threads->len);
    g_autoptr(GHashTable) chains = g_hash_table_new(NULL, NULL);
    double duration_ns = (double)MIN(capture_duration(capture), window.to_ns) - (double)window.from_ns;
    struct collector collector = {kept,   call_profile_visitor(calls),
                                  window, limit,
                                  0,      MAX(duration_ns, 1),
                                  random, depths,
                                  usages, leak_results_new(capture, names, query, true),
                                  chains};
    replay(capture, names,
           &(struct visitor){&collector, .begin = begin, .end = end, .allocate = allocate, .free = end_lifetime,
                             .survive = survive, .end_thread = end_thread, .usage = take_usage});
    g_clear_pointer(&collector.leaks, leak_results_free);
    kept_samples_reduce(kept, limit);
    g_array_sort(kept->samples, compare_begin_events);
}

void kept_samples_clear(struct kept_samples *kept)
{
    g_array_unref(kept->samples);
    grouper_free(kept->sites);
    grouper_free(kept->types);
}
