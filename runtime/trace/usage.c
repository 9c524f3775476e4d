#include "runtime/trace/usage.h"

#include "os/critical.h"
#include "os/process.h"
#include "runtime/trace/filter_state.h"

/* A reading costs about a microsecond. The period grows where it costs far more, as under strace, and where calls are
 * so dense that their own times show a reader where a page fault can lie. */
enum { MIN_PERIOD_NS = 100000, COSTS_PER_PERIOD = 50, DENSE_NS_PER_BYTE = 8, DENSE_FACTOR = 5 };
/* A long gap brings a reading forward only once in so many periods. */
enum { PERIODS_PER_EARLY_READING = 10 };
/* A thread that has had no reason to leave the processor has its CPU time read only this often. */
enum { CPU_PERIOD_NS = 2000000 };
/* The clocks may differ by this share, since NTP steers only one of them. */
enum { DRIFT_DIVISOR = 500 };
enum { MIN_OWN_NS = 2000 };

/* A number of ticks that no gap reaches, and that can still be added to a time. */
#define NEVER (UINT64_C(1) << 62)

/* --min-duration removes the records of short calls, while what those calls used is also their caller's. */
static struct stream_writer *writer_for(struct thread *thread)
{
    return filters.wanted.min_duration_ns ? thread->samples : &thread->calls;
}

/* The time of the last event, or of the last reading if that is later. */
static uint64_t gap_start(const struct thread *thread)
{
    uint64_t call = thread->calls.encoder.ticks, sample = thread->samples->encoder.ticks;
    uint64_t event = call > sample ? call : sample;
    return event > thread->usage.ticks ? event : thread->usage.ticks;
}

static bool follows_long_gap(const struct thread *thread, uint64_t now)
{
    return now > gap_start(thread) + thread->usage.long_gap_ticks;
}

static void give_up(struct thread *thread)
{
    image_note_condition(CONDITION_USAGE_REFUSED);
    thread->usage = (struct usage_state){.due_ticks = UINT64_MAX, .long_gap_ticks = NEVER, .is_off = true};
}

static void write_record(struct thread *thread, const struct usage_record *usage, uint64_t now)
{
    /* Strictly between the two events, so that it keeps its place when the thread's two streams are merged. */
    uint64_t start = gap_start(thread) + 1;
    struct stream_writer *writer = writer_for(thread);
    /* The stall must follow the gap, so stream_reserve cannot be left to record it. */
    bool is_full = LOAD_RELAXED(writer->buffer.header->length) + USAGE_RECORD_ROOM > writer->capacity;
    if (is_full)
        stream_drain(writer);
    stream_commit(writer, record_put_usage(stream_reserve(writer, USAGE_RECORD_ROOM), &writer->encoder, start,
                                           now > start ? now - 1 - start : 0, usage));
    if (is_full)
        stream_note_stall(writer, now);
}

/* False if a count has gone back, which means that one of the two readings was a vfork child's. */
static bool subtract_counts(struct usage_record *usage, const struct os_thread_counts *now,
                            const struct os_thread_counts *before)
{
    usage->faults = now->faults - before->faults;
    usage->major_faults = now->major_faults - before->major_faults;
    usage->blocks = now->blocks - before->blocks;
    usage->preemptions = now->preemptions - before->preemptions;
    return (int64_t)(usage->faults | usage->major_faults | usage->blocks | usage->preemptions) >= 0;
}

static uint64_t wait_in(const struct usage_record *usage, uint64_t cpu_ns)
{
    uint64_t wait_ns = usage->length_ns > cpu_ns ? usage->length_ns - cpu_ns : 0;
    /* With no switch, it is either the hypervisor's doing or an error of measurement. */
    bool is_real = usage->blocks || usage->preemptions || wait_ns > LONG_GAP_NS + usage->length_ns / DRIFT_DIVISOR;
    return is_real ? wait_ns : 0;
}

static uint64_t period_ticks(const struct usage_state *usage)
{
    uint64_t period_ns = usage->cost_ns * COSTS_PER_PERIOD;
    return timebase_ticks_in(period_ns > MIN_PERIOD_NS ? period_ns : MIN_PERIOD_NS);
}

static void plan_next(const struct thread *thread, struct usage_state *next, uint64_t cost_ns)
{
    const struct usage_state *last = &thread->usage;
    const struct block_header *header = thread->calls.buffer.header;
    /* A slow reading was probably pre-empted, so the estimate falls at once but rises slowly. */
    uint64_t most_ns = last->cost_ns ? 2 * last->cost_ns : MIN_PERIOD_NS / COSTS_PER_PERIOD;
    next->cost_ns = cost_ns < most_ns ? cost_ns : most_ns;
    next->position = (uint64_t)header->sequence * thread->calls.buffer.size + LOAD_RELAXED(header->length);
    bool is_dense = !filters.are_on && (next->position - last->position) * DENSE_NS_PER_BYTE > next->ns - last->ns;
    next->due_ticks = timebase_ticks() + period_ticks(next) * (is_dense ? DENSE_FACTOR : 1);
    /* Under --min-duration the last record may be far older than the last event, so long gaps cannot be seen. */
    next->has_other_gap = filters.wanted.min_duration_ns != 0;
    next->long_gap_ticks = next->has_other_gap ? NEVER : timebase_ticks_in(LONG_GAP_NS);
}

static void take_reading(struct thread *thread, uint64_t now, bool is_recorded)
{
    struct usage_state *last = &thread->usage, next = *last;
    next.ticks = now;
    next.ns = os_monotonic_ns();
    next.own_ns = os_critical_total_ns();
    if (!os_thread_counts_read(&next.counts)) {
        give_up(thread);
        return;
    }
    uint64_t cost_ns = os_monotonic_ns() - next.ns;
    /* Events outside every span take no reading, however long the gaps between them. */
    struct usage_record usage = {.length_ns = next.ns - last->ns,
                                 .own_ns = next.own_ns - last->own_ns,
                                 .has_other_gap =
                                     last->has_other_gap || gap_start(thread) > last->due_ticks + last->long_gap_ticks};
    bool has_gone_back = !subtract_counts(&usage, &next.counts, &last->counts);
    if (has_gone_back && os_thread_id() != thread->kernel_id) {
        last->due_ticks = now + period_ticks(last);
        return;
    }
    bool is_first = !last->ticks || has_gone_back;
    next.cpu_ns += usage.length_ns;
    if (is_first || usage.blocks || usage.preemptions || usage.has_other_gap || follows_long_gap(thread, now) ||
        usage.own_ns > 2 * LONG_GAP_NS || next.ns >= last->cpu_due_ns) {
        if (!os_thread_cpu_read(&next.cpu_ns)) {
            give_up(thread);
            return;
        }
        next.cpu_due_ns = next.ns + CPU_PERIOD_NS;
    }
    /* The last reading's CPU time may be an estimate, and a little too high. */
    usage.wait_ns = wait_in(&usage, next.cpu_ns > last->cpu_ns ? next.cpu_ns - last->cpu_ns : 0);
    if (is_first)
        image_note_condition(CONDITION_HAS_USAGE);
    else if (is_recorded && (usage.wait_ns || usage.faults || usage.own_ns >= MIN_OWN_NS))
        write_record(thread, &usage, now);
    plan_next(thread, &next, cost_ns);
    *last = next;
}

void usage_read(struct thread *thread)
{
    if (!thread->usage.is_off)
        take_reading(thread, timebase_ticks(), true);
}

static bool take_reading_if_due(struct thread *thread, uint64_t now)
{
    struct usage_state *usage = &thread->usage;
    if (usage->is_off)
        return false;
    if (!usage_is_due(thread, now)) {
        if (!follows_long_gap(thread, now))
            return false;
        if (now < usage->early_due_ticks) {
            usage->has_other_gap = true;
            return false;
        }
        usage->early_due_ticks = now + PERIODS_PER_EARLY_READING * period_ticks(usage);
    }
    /* Under --keep-slow the capture must not grow between the calls that it keeps. */
    take_reading(thread, now, thread->watch.is_open || !filters.wanted.slow_ns);
    return true;
}

void usage_poll_slow(struct thread *thread, uint64_t now)
{
    take_reading_if_due(thread, now);
}

uint64_t usage_start_time_slow(struct thread *thread, uint64_t now)
{
    /* A reading makes the kernel look at the thread's time slice, so the thread is often pre-empted just then. */
    for (int readings = 0; readings < 2 && take_reading_if_due(thread, now); readings++)
        now = timebase_ticks();
    return now;
}
