#include "tool/replay/usage.h"

enum { MIN_SHOWN_WAIT_NS = 20000 };

bool usage_is_known(const struct process *process)
{
    uint32_t conditions = process->file.header.conditions;
    return (conditions & CONDITION_HAS_USAGE) && !(conditions & CONDITION_USAGE_REFUSED);
}

static uint64_t less(uint64_t value, uint64_t part)
{
    return value > part ? value - part : 0;
}

/* The wait that is left once `room_ns` of other time has taken all that it can hold. */
static uint64_t wait_beyond(const struct usage_record *counts, uint64_t room_ns)
{
    bool is_one_wait = counts->blocks + counts->preemptions <= 1;
    return is_one_wait && counts->wait_ns > room_ns ? counts->wait_ns : less(counts->wait_ns, room_ns);
}

/* The least that the program waited in the gap. */
static uint64_t wait_in_gap(const struct usage *usage)
{
    const struct usage_record *counts = &usage->counts;
    uint64_t earlier_ns = usage->gap_ns - usage->from_ns;
    /* A longer wait would have ended in a reading of its own. */
    if (!counts->has_other_gap)
        earlier_ns = MIN(earlier_ns, MAX(counts->blocks + counts->preemptions, 1) * LONG_GAP_NS);
    return MIN(wait_beyond(counts, earlier_ns + counts->own_ns), usage->to_ns - usage->gap_ns);
}

static unsigned causes_of(const struct usage_record *counts)
{
    unsigned blocked = counts->major_faults ? WAIT_PAGED : 0;
    if (counts->blocks > counts->major_faults)
        blocked |= WAIT_BLOCKED;
    /* With no switch at all, a hypervisor took the processor away. */
    return blocked | (counts->preemptions || !blocked ? WAIT_PREEMPTED : 0);
}

bool usage_find_wait(const struct usage *usage, struct wait *wait)
{
    uint64_t wait_ns = wait_in_gap(usage);
    *wait = (struct wait){usage->gap_ns, usage->to_ns - wait_ns, usage->to_ns, causes_of(&usage->counts)};
    return wait_ns >= MIN_SHOWN_WAIT_NS;
}

void usage_charge(const struct usage *usage, struct period span, uint64_t faults_outside, struct call_usage *call)
{
    const uint64_t begin_ns = span.from_ns, end_ns = span.to_ns;
    const struct usage_record *counts = &usage->counts;
    uint64_t inside_ns = less(MIN(end_ns, usage->to_ns), MAX(begin_ns, usage->from_ns));
    if (inside_ns == 0)
        return;
    uint64_t outside_ns = usage->to_ns - usage->from_ns - inside_ns;
    uint64_t own_ns = MIN(less(counts->own_ns, outside_ns), inside_ns);
    bool has_gap = begin_ns <= usage->gap_ns && end_ns >= usage->to_ns;
    uint64_t in_gap_ns = wait_in_gap(usage);

    uint64_t most_ns = MIN(counts->wait_ns - (end_ns <= usage->gap_ns ? in_gap_ns : 0), inside_ns - own_ns);
    uint64_t least_ns = MAX(wait_beyond(counts, outside_ns + counts->own_ns), has_gap ? in_gap_ns : 0);
    least_ns = MIN(least_ns, most_ns);
    call->wait_ns.least += least_ns;
    call->wait_ns.most += most_ns;
    call->causes |= least_ns ? causes_of(counts) : 0;
    call->own_ns += own_ns;

    /* A thread takes faults while it runs, though each wait may be for one. */
    uint64_t running_outside_ns = less(outside_ns, end_ns <= usage->gap_ns ? in_gap_ns : 0);
    uint64_t elsewhere = (running_outside_ns + counts->own_ns) / MIN_FAULT_NS;
    if (faults_outside < elsewhere)
        elsewhere = MIN(elsewhere, faults_outside + own_ns / MIN_FAULT_NS);
    uint64_t most = MIN(counts->faults, (inside_ns - least_ns) / MIN_FAULT_NS + counts->major_faults);
    call->faults.least += MIN(less(counts->faults, elsewhere), most);
    call->faults.most += most;
}

const char *wait_causes_text(unsigned causes)
{
    static const char *const texts[] = {
        [0] = "waited",
        [WAIT_BLOCKED] = "blocked",
        [WAIT_PREEMPTED] = "pre-empted",
        [WAIT_BLOCKED | WAIT_PREEMPTED] = "blocked and pre-empted",
        [WAIT_PAGED] = "blocked on page faults",
        [WAIT_PAGED | WAIT_BLOCKED] = "blocked",
        [WAIT_PAGED | WAIT_PREEMPTED] = "blocked on page faults and pre-empted",
        [WAIT_PAGED | WAIT_BLOCKED | WAIT_PREEMPTED] = "blocked and pre-empted",
    };
    return texts[causes % G_N_ELEMENTS(texts)];
}
