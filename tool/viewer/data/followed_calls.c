#include "tool/viewer/data/followed_calls.h"

/* A shorter call is too brief for its thread's readings to say much about it. */
enum { MIN_FOLLOWED_NS = 20000 };

struct candidate {
    struct kept_span *span;
    guint thread;
};

static uint64_t length_of(const struct candidate *candidate)
{
    return candidate->span->end_ns - candidate->span->begin_ns;
}

static int compare_lengths(const void *a, const void *b)
{
    return (length_of(a) < length_of(b)) - (length_of(a) > length_of(b));
}

static int compare_starts(const void *first, const void *second)
{
    const struct kept_span *a = ((const struct candidate *)first)->span, *b = ((const struct candidate *)second)->span;
    return (a->begin_ns > b->begin_ns) - (a->begin_ns < b->begin_ns);
}

/* The longest first. */
static GArray *find_candidates(const struct kept_spans *spans)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (guint thread = 0; thread < spans->thread_count; thread++) {
        const GPtrArray *levels = spans->threads[thread].levels;
        for (guint depth = 0; levels && depth < levels->len; depth++) {
            const GArray *level = levels->pdata[depth];
            for (guint i = 0; i < level->len; i++) {
                struct candidate candidate = {&g_array_index(level, struct kept_span, i), thread};
                if (length_of(&candidate) < MIN_FOLLOWED_NS)
                    continue;
                const struct label *label = spans->labels->pdata[candidate.span->label_id];
                if (!label || label->kind == LABEL_FUNCTION || label->kind == LABEL_SPAN)
                    g_array_append_val(candidates, candidate);
            }
        }
    }
    g_array_sort(candidates, compare_lengths);
    return candidates;
}

struct followed_calls follow_calls(struct kept_spans *spans, const struct capture *capture, uint64_t limit)
{
    g_autoptr(GArray) candidates = find_candidates(spans);
    g_autofree bool *has_longest = g_new0(bool, spans->labels->len + 1);
    struct candidate *chosen = (void *)candidates->data;
    guint count = 0;
    for (guint i = 0; i < candidates->len && count < UINT16_MAX; i++) {
        uint32_t label_id = chosen[i].span->label_id;
        if (i < MIN(limit, UINT16_MAX / 2) || !has_longest[label_id])
            chosen[count++] = chosen[i];
        has_longest[label_id] = true;
    }
    g_array_sort(g_array_set_size(candidates, count), compare_starts);
    struct followed_calls followed = {call_usages_new(capture), g_new0(struct time_spent, count + 1)};
    for (guint i = 0; i < count; i++) {
        struct kept_span *span = chosen[i].span;
        struct finished_call call = {.thread = capture->threads->pdata[chosen[i].thread],
                                     .start_ns = span->begin_ns,
                                     .total_ns = length_of(&chosen[i]),
                                     .how = span->how};
        span->follow_id = (uint16_t)(i + 1);
        call_usages_add(followed.usages, &call, &followed.spent[span->follow_id]);
    }
    return followed;
}
