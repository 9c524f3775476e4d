/* Adds the calls that --keep-slow dropped to a call profile. */
#include "tool/report/call_profile.h"

#include <math.h>

#include "tool/report/sample_filter.h"

/* The calls of a stretch are taken to be evenly spread over it. */
static double share_in(struct window window, const struct dropped_calls *dropped)
{
    uint64_t from_ns = MAX(window.from_ns, dropped->first_ns), to_ns = MIN(window.to_ns, dropped->last_ns);
    return from_ns > to_ns ? 0 : (double)(to_ns - from_ns + 1) / (double)(dropped->last_ns - dropped->first_ns + 1);
}

static uint64_t part_of(uint64_t whole, double share)
{
    return share < 1 ? (uint64_t)llround((double)whole * share) : whole;
}

void call_profile_add_durations(const struct call_profile *profile, const struct dropped_calls *dropped,
                                struct durations *durations)
{
    double share = share_in(profile->query->window, dropped);
    uint64_t seen = 0;
    for (uint32_t i = 0; i < dropped->bucket_count; i++) {
        uint64_t duration_ns;
        uint64_t before = part_of(seen, share);
        seen += dropped_calls_bucket(dropped, i, &duration_ns);
        durations_add_rounded(durations, duration_ns, part_of(seen, share) - before);
    }
    if (share == 1)
        durations->max = MAX(durations->max, dropped->max_ns);
}

void call_profile_add_dropped(struct call_profile *profile, const struct capture *capture, struct names *names)
{
    g_autoptr(GArray) all = dropped_calls_list(capture, names);
    for (guint i = 0; i < all->len; i++) {
        const struct dropped_calls *dropped = &g_array_index(all, struct dropped_calls, i);
        double share = share_in(profile->query->window, dropped);
        if (share == 0 || !query_wants_thread(profile->query, dropped->thread))
            continue;
        g_array_append_vals(profile->dropped, dropped, 1);
        profile->has_estimated_calls |= share < 1;
        struct function_stats *stats = call_profile_stats(profile, dropped->label);
        stats->calls += part_of(dropped->calls, share);
        stats->dropped_calls += part_of(dropped->calls, share);
        stats->total_ns += part_of(dropped->total_ns, share);
        stats->self_ns += part_of(dropped->total_ns, share);
        call_profile_add_durations(profile, dropped, &stats->durations);
        if (dropped->label->kind == LABEL_FUNCTION)
            pair_map_put(&profile->dropped_by_name, (uintptr_t)stats->name, 0, stats);
    }
}

struct function_stats *call_profile_dropped_caller(const struct call_profile *profile, const struct sample *sample)
{
    struct function_stats *outermost = NULL;
    for (struct frame_cursor cursor = {sample->stack, 0}; cursor.node;) {
        void *stats = pair_map_get(&profile->dropped_by_name, (uintptr_t)frame_cursor_next(&cursor)->function, 0);
        outermost = stats ? stats : outermost;
    }
    return outermost;
}
