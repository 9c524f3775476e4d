#include "tool/report/call_usages.h"

enum { RECENT_GAPS = 64 };
/* A figure is given if its bounds differ by no more than this share of the call's time, or of its faults. */
enum { TIME_DIVISOR = 8, FAULTS_DIVISOR = 5, FEW_FAULTS = 8 };

struct followed_call {
    uint64_t begin_ns, end_ns, stall_ns;
    struct call_usage usage;
    struct time_spent *spent;
};

struct followed_thread {
    GArray *calls; /* of struct followed_call, by start */
    guint next;
    GPtrArray *active; /* those before `next` that a later reading may still overlap */
    uint64_t last_event_ns, gap_count;
    struct period gaps[RECENT_GAPS]; /* the latest gaps between events that could hold a page fault */
};

struct call_usages {
    guint thread_count;
    struct followed_thread **threads; /* by index; NULL if none of its calls is followed */
};

struct call_usages *call_usages_new(const struct capture *capture)
{
    struct call_usages *usages = g_new(struct call_usages, 1);
    *usages = (struct call_usages){capture->threads->len, g_new0(struct followed_thread *, capture->threads->len)};
    return usages;
}

void call_usages_add(struct call_usages *usages, const struct finished_call *call, struct time_spent *spent)
{
    *spent = (struct time_spent){0};
    /* A call whose end is not in the capture has no reading after its last event. */
    if (!usage_is_known(call->thread->process) || call->how == SPAN_CUT)
        return;
    struct followed_thread **thread = &usages->threads[call->thread->index];
    if (!*thread) {
        *thread = g_new0(struct followed_thread, 1);
        (*thread)->calls = g_array_new(FALSE, FALSE, sizeof(struct followed_call));
        (*thread)->active = g_ptr_array_new();
    }
    struct followed_call followed = {call->start_ns, call->start_ns + call->total_ns, .spent = spent};
    g_array_append_val((*thread)->calls, followed);
}

static void pass_time(struct followed_thread *thread, uint64_t time_ns)
{
    if (time_ns >= thread->last_event_ns + MIN_FAULT_NS)
        thread->gaps[thread->gap_count++ % RECENT_GAPS] = (struct period){thread->last_event_ns, time_ns};
    thread->last_event_ns = time_ns;
}

void call_usages_take_event(struct call_usages *usages, const struct recorded_thread *thread, uint64_t time_ns)
{
    if (usages->threads[thread->index])
        pass_time(usages->threads[thread->index], time_ns);
}

static void activate_calls_before(struct followed_thread *thread, uint64_t time_ns)
{
    for (; thread->next < thread->calls->len; thread->next++) {
        struct followed_call *call = &g_array_index(thread->calls, struct followed_call, thread->next);
        if (call->begin_ns >= time_ns)
            return;
        g_ptr_array_add(thread->active, call);
    }
}

void call_usages_take_stall(struct call_usages *usages, const struct recorded_thread *recorded, uint64_t begin_ns,
                            uint64_t end_ns)
{
    struct followed_thread *thread = usages->threads[recorded->index];
    if (!thread)
        return;
    activate_calls_before(thread, end_ns);
    EACH_POINTER (struct followed_call, call, thread->active)
        if (call->begin_ns <= begin_ns && call->end_ns >= end_ns)
            call->stall_ns += end_ns - begin_ns;
}

/* How many faults fit between the events since `from_ns`, outside a call. Where calls are dense that is next to none.
 */
static uint64_t room_for_faults(const struct followed_thread *thread, uint64_t from_ns,
                                const struct followed_call *call)
{
    uint64_t room = 0;
    for (uint64_t age = 1; age <= thread->gap_count; age++) {
        if (age > RECENT_GAPS)
            return UINT64_MAX;
        struct period gap = thread->gaps[(thread->gap_count - age) % RECENT_GAPS];
        if (gap.to_ns <= from_ns)
            break;
        if (gap.from_ns < call->begin_ns || gap.to_ns > call->end_ns)
            room += (gap.to_ns - MAX(gap.from_ns, from_ns)) / MIN_FAULT_NS;
    }
    return room;
}

void call_usages_take_usage(struct call_usages *usages, const struct recorded_thread *recorded,
                            const struct usage *usage)
{
    struct followed_thread *thread = usages->threads[recorded->index];
    if (!thread)
        return;
    pass_time(thread, usage->to_ns);
    activate_calls_before(thread, usage->to_ns);
    for (guint i = thread->active->len; i-- > 0;) {
        struct followed_call *call = thread->active->pdata[i];
        uint64_t room = usage->counts.faults ? room_for_faults(thread, usage->from_ns, call) : 0;
        usage_charge(usage, (struct period){call->begin_ns, call->end_ns}, room, &call->usage);
        if (call->end_ns <= usage->to_ns)
            g_ptr_array_remove_index_fast(thread->active, i);
    }
}

static struct time_spent time_spent_by(const struct followed_call *call)
{
    const struct call_usage *usage = &call->usage;
    uint64_t total_ns = call->end_ns - call->begin_ns;
    struct time_spent spent = {true, .causes = usage->causes, .faults = usage->faults};
    spent.profiler_ns = MIN(MAX(call->stall_ns, usage->own_ns), total_ns);
    uint64_t rest_ns = total_ns - spent.profiler_ns;
    spent.waited = (struct bounds){MIN(usage->wait_ns.least, rest_ns), MIN(usage->wait_ns.most, rest_ns)};
    spent.wait_ns = spent.waited.least;
    spent.cpu_ns = rest_ns - spent.wait_ns;
    spent.has_times = spent.waited.most - spent.waited.least <= total_ns / TIME_DIVISOR;
    /* Many faults in one stretch nearly always have one cause, and most of these are surely the call's. */
    uint64_t doubted = spent.faults.most - spent.faults.least;
    bool are_most_sure = doubted <= spent.faults.most / FAULTS_DIVISOR;
    spent.has_faults = are_most_sure || doubted <= FEW_FAULTS;
    spent.page_faults = are_most_sure ? spent.faults.most : spent.faults.least;
    return spent;
}

void call_usages_finish(struct call_usages *usages)
{
    for (guint index = 0; index < usages->thread_count; index++) {
        struct followed_thread *thread = usages->threads[index];
        if (!thread)
            continue;
        for (guint i = 0; i < thread->calls->len; i++) {
            const struct followed_call *call = &g_array_index(thread->calls, struct followed_call, i);
            *call->spent = time_spent_by(call);
        }
        g_array_unref(thread->calls);
        g_ptr_array_unref(thread->active);
        g_free(thread);
    }
    g_free(usages->threads);
    g_free(usages);
}
