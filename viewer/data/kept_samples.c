#include "viewer/data/kept_samples.h"

#include <stdlib.h>

/* The heap's curve and its leaks rest on the few blocks that live long, so those are up to this much likelier kept. */
#define LONG_LIFE_BONUS 30.0
/* Fixed, so that one capture always gives the same page. */
enum { SEED = 1 };

struct gathering {
    struct kept_samples *kept;
    struct visitor calls;
    struct window window;
    uint64_t limit, turn;
    double duration_ns;
    GRand *random;
};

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
    const struct visitor *calls = &((struct gathering *)context)->calls;
    calls->begin(calls->context, thread, span);
}

static void end(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how)
{
    const struct visitor *calls = &((struct gathering *)context)->calls;
    calls->end(calls->context, thread, span, time_ns, how);
}

static void end_thread(void *context, struct recorded_thread *thread)
{
    const struct visitor *calls = &((struct gathering *)context)->calls;
    calls->end_thread(calls->context, thread);
}

static void allocate(void *context, struct sample *sample)
{
    struct gathering *gathering = context;
    gathering->calls.allocate(gathering->calls.context, sample);
    sample->user = GSIZE_TO_POINTER(++gathering->turn);
}

static void end_life(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    struct gathering *gathering = context;
    struct kept_samples *kept = gathering->kept;
    kept->earlier += time_ns < gathering->window.from_ns;
    if (sample->time_ns > gathering->window.to_ns || time_ns < gathering->window.from_ns)
        return;
    kept->seen++;
    double share_of_time = MIN(1, (double)(time_ns - sample->time_ns) / gathering->duration_ns);
    double importance = sample->weight * ((double)sample->size + 1) * (1 + LONG_LIFE_BONUS * share_of_time);
    double priority = importance / (1 - g_rand_double(gathering->random));
    if (!(priority > kept->threshold))
        return;
    struct kept_sample whole = {*sample,           time_ns,    by,      GPOINTER_TO_SIZE(sample->user),
                                ++gathering->turn, importance, priority};
    g_array_append_val(kept->samples, whole);
    if (kept->samples->len > gathering->limit + gathering->limit / 2)
        kept_samples_reduce(kept, gathering->limit);
}

static void survive(void *context, struct sample *sample, uint64_t time_ns)
{
    end_life(context, sample, NULL, MAX(time_ns, sample->time_ns));
}

static int compare_turns(const void *first, const void *second)
{
    const struct kept_sample *a = first;
    const struct kept_sample *b = second;
    return (a->begin_turn > b->begin_turn) - (a->begin_turn < b->begin_turn);
}

void kept_samples_gather(struct kept_samples *kept, struct capture *capture, struct names *names, struct window window,
                         uint64_t limit, struct call_profile *calls)
{
    *kept = (struct kept_samples){.samples = g_array_new(FALSE, FALSE, sizeof(struct kept_sample))};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    double duration_ns = (double)MIN(capture_duration(capture), window.to_ns) - (double)window.from_ns;
    struct gathering gathering = {kept, call_profile_visitor(calls), window, limit, 0, MAX(duration_ns, 1), random};
    replay(capture, names,
           &(struct visitor){&gathering, .begin = begin, .end = end, .allocate = allocate, .free = end_life,
                             .survive = survive, .end_thread = end_thread});
    kept_samples_reduce(kept, limit);
    g_array_sort(kept->samples, compare_turns);
}

void kept_samples_clear(struct kept_samples *kept)
{
    g_array_unref(kept->samples);
}
