#include "alloc/sampling.h"

#include "alloc/auto_rate.h"
#include "alloc/large_blocks.h"
#include "alloc/live.h"
#include "alloc/next.h"
#include "alloc/numbered_stacks.h"
#include "alloc/pools.h"
#include "alloc/profile.h"
#include "alloc/sample_log.h"
#include "format/checksum.h"
#include "os/assert.h"
#include "os/critical.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/notes.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/guard.h"

OS_THREAD_LOCAL struct fast_sampling sampling_fast_path_tls;

/* The recording and the in-memory profile each have a sampler, since their rates are independent. */
static OS_THREAD_LOCAL struct {
    struct sampler samplers[2];
    struct sampler *recording, *profile; /* if only one is on, it points into sampling_fast_path */
    uint64_t random;
    uint32_t generation; /* that `random` was seeded in */
    void *task;
    bool is_auto;
    bool numbers_stacks; /* only the recording samples, it takes everything, and it has no ring */
    struct auto_rate_report report;
    uint32_t report_interval, reported_calls; /* the second stops counting once the first is the longest */
    bool has_sampled;
    allocation_observer *observer;
} local_tls;
#define local OS_THIS_THREAD(local_tls)

/* Some thread has had an observer, so the process must never be dormant again. */
static _Atomic bool stays_awake;

void sampling_set_task(void *task)
{
    local.task = task;
}

static struct rate recording_rate(enum phase phase)
{
    local.is_auto = local.numbers_stacks = false;
    if (phase == PHASE_RECORDING)
        notes_sync_control();
    if (phase != PHASE_RECORDING || control_is_paused())
        return (struct rate){.kind = RATE_BY_CALLS};
    struct rate rate = control_rate();
    local.is_auto = rate.kind == RATE_AUTO;
    local.numbers_stacks = rate.kind == RATE_BY_CALLS && rate.value >= 1 && !image.ring_size;
    rate = local.is_auto ? auto_rate_now() : rate;
    image_note_rate(rate);
    return rate;
}

/* Gives the fast path the one sampler that is on, or else one that never passes. No sampler loses its countdown. */
static void place_samplers(void)
{
    local.samplers[0] = *local.recording;
    local.samplers[1] = *local.profile;
    local.recording = &local.samplers[0];
    local.profile = &local.samplers[1];
    struct sampler **only = local.observer                    ? NULL
                            : sampler_is_off(local.profile)   ? &local.recording
                            : sampler_is_off(local.recording) ? &local.profile
                                                              : NULL;
    sampling_fast_path.sampler = only ? **only : (struct sampler){0};
    if (only)
        *only = &sampling_fast_path.sampler;
    bool counts_only_bytes = sampling_fast_path.sampler.size_mask || sampler_is_off(&sampling_fast_path.sampler);
    sampling_fast_path.bytes_epoch = counts_only_bytes && !local.is_auto ? sampling_fast_path.epoch : EPOCH_NEVER;
}

void sampling_set_observer(allocation_observer *observer)
{
    static _Atomic bool is_awake;
    if (UNLIKELY(!is_awake)) {
        stays_awake = true;
        if (phase_now() != PHASE_RECORDING)
            phase_next_epoch();
        is_awake = true;
    }
    local.observer = observer;
    if (local.recording)
        place_samplers();
}

static void start_samplers(uint64_t epoch, enum phase phase)
{
    static _Atomic uint64_t thread_count;
    if (local.generation != os_generation()) {
        uint64_t ordinal = thread_count++;
        local.random = checksum(&ordinal, sizeof ordinal, recording.sampling_seed);
        local.generation = os_generation();
    }
    local.recording = &local.samplers[0];
    local.profile = &local.samplers[1];
    sampler_start(local.recording, recording_rate(phase), &local.random);
    sampler_start(local.profile, profile_rate(), &local.random);
    local.numbers_stacks &= sampler_is_off(local.profile);
    if (phase == PHASE_IDLE && sampler_is_off(local.profile) && !stays_awake)
        phase_go_dormant(epoch);
    if (!local.is_auto)
        sampling_fast_path.calls_left = INT64_MAX;
    else if (sampling_fast_path.calls_left < -1 || sampling_fast_path.calls_left > local.report_interval)
        sampling_fast_path.calls_left = local.report_interval;
    sampling_fast_path.epoch = epoch;
    place_samplers();
}

static bool catch_up(uintptr_t caller)
{
    enum phase phase = lifecycle_initialise(caller);
    if (phase != PHASE_IDLE && phase != PHASE_RECORDING) {
        image_count_loss(LOSS_BEFORE_START);
        return false;
    }
    /* The fast path must stay off until the allocator can be called. */
    if (!next_ensure_found())
        return false;
    next_find_gauges();
    uint64_t epoch = phase_epoch();
    start_samplers(epoch, phase_now());
    return true;
}

/* A new thread reports often, since it may not live long. What it leaves unreported is a fifth of its calls at most. */
static void report_to_auto_rate(void)
{
    struct auto_rate_report report = local.report;
    report.calls = (uint32_t)(local.report_interval - sampling_fast_path.calls_left);
    local.report = (struct auto_rate_report){0};
    if (local.report_interval < AUTO_RATE_REPORT_CALLS) {
        local.reported_calls += report.calls;
        local.report_interval = local.reported_calls / 4;
    }
    sampling_fast_path.calls_left = local.report_interval;
    auto_rate_take_report(report);
}

void sampling_describe(struct thread *thread, struct sample_record *sample, const struct cpu_frame *from)
{
    _Static_assert((int)BACKTRACE_CAPACITY == (int)MAX_BACKTRACE_FRAMES, "a backtrace fits its record");
    struct backtrace backtrace = backtrace_collect(&thread->backtrace_cache, from, &thread->readable);
    sample->task = (uintptr_t)local.task;
    sample->frames = backtrace.frames;
    sample->frame_count = backtrace.count;
    sample->known_shared = thread->backtrace_is_written ? backtrace.reused : 0;
    thread->backtrace_is_written = false;
    sample->flags |= (backtrace.end == BACKTRACE_TOO_DEEP ? SAMPLE_STACK_TOO_DEEP : 0) |
                     (backtrace.end == BACKTRACE_BROKEN ? SAMPLE_STACK_BROKEN : 0);
}

static struct text pool_name(const spall_pool_t *pool)
{
    const char *name = pool->name && pool->name[0] ? pool->name : "unnamed";
    size_t length = strnlen(name, MAX_POOL_NAME_LENGTH + 1);
    if (length > MAX_POOL_NAME_LENGTH)
        image_count_loss(LOSS_TEXT_CUT);
    return (struct text){name, length < MAX_POOL_NAME_LENGTH ? length : MAX_POOL_NAME_LENGTH};
}

static inline bool may_be_repeated(const struct allocation *allocation)
{
    return local.numbers_stacks && !allocation->type && !allocation->is_custom && allocation->size < LARGE_RELEASE;
}

static void record_sample(struct thread *thread, struct sample_record *sample, const struct allocation *allocation,
                          const struct cpu_frame *from)
{
    OS_ASSERT(!os_in_critical_section());
    sample_log_prepare(thread, sample, from);
    sample->probability = sampler_joint_probability(local.recording, local.profile, sample->size);
    if (may_be_repeated(allocation)) {
        gauges_poll(numbered_stacks_write(thread, sample, from), next_gauges_if_safe());
        return;
    }
    if (allocation->pool) {
        sample->pool = pool_name(allocation->pool);
        pools_track(thread, allocation->pool, allocation->block, sample);
    } else {
        sample_log_track(thread, live_key(allocation->block, allocation->is_custom ? LIVE_TAG_CUSTOM : 0), sample);
    }
    if (UNLIKELY(sample->size >= LARGE_RELEASE) && !allocation->is_custom)
        large_blocks_add(allocation->block, sample->size);
    struct written_sample written = sample_log_write(thread, sample);
    gauges_poll(written.ticks, allocation->is_custom ? NULL : next_gauges_if_safe());
    local.report.samples++;
    local.report.record_bytes += written.size;
    local.report.new_threads += !local.has_sampled;
    local.has_sampled = true;
    local.report.frames += sample->frame_count;
    local.report.bytes += sample->size;
}

static void take_sample(struct thread *thread, const struct allocation *allocation, bool is_for_profile,
                        const struct cpu_frame *from)
{
    struct sample_record sample = {
        .address = (uintptr_t)allocation->block,
        .size = allocation->size,
        .type = allocation->type ? notes_bounded_string(allocation->type) : (struct text){"", 0},
        .flags = allocation->is_custom ? SAMPLE_CUSTOM : 0,
    };
    sampling_describe(thread, &sample, from);
    next_notice_backtrace(sample.frames, sample.frame_count);
    if (is_for_profile) {
        sample.probability = sampler_probability(local.profile, allocation->size);
        profile_add(thread, &sample);
    }
    if (guard_join_recording(thread) && !thread->is_paused)
        record_sample(thread, &sample, allocation, from);
}

static inline bool is_made_by_allocator(const struct cpu_frame *from)
{
    return next_is_running && (os_is_own_address(from->pc) || next_is_allocator_code(from->pc));
}

static OS_NOINLINE void *consider_slow(const struct allocation *allocation, const struct cpu_frame *from)
{
    if (os_in_critical_section() ||
        ((sampling_fast_path.epoch != phase_epoch() || !sampling_fast_path.epoch) && !catch_up(from->pc)))
        return allocation->block;
    /* A new rate applies from the next allocation, so this one's weight comes from the sampler that decided on it. */
    if (UNLIKELY(sampling_fast_path.calls_left < 0) && local.is_auto)
        report_to_auto_rate();
    bool is_for_recording = sampler_takes(local.recording, allocation->size, &local.random);
    bool is_for_profile = !sampler_passes(local.profile, allocation->size) &&
                          sampler_takes(local.profile, allocation->size, &local.random);
    if (!(is_for_recording || is_for_profile) || !allocation->block || is_made_by_allocator(from))
        return allocation->block;
    live_prefetch((uintptr_t)allocation->block);
    struct thread *thread = guard_enter(*from);
    if (thread) {
        take_sample(thread, allocation, is_for_profile, from);
        guard_leave_fast(thread);
        if (UNLIKELY(local.report.new_threads) && local.is_auto)
            report_to_auto_rate();
        return allocation->block;
    }
    guard_count_refused();
    if (is_for_profile)
        profile_count_dropped();
    return allocation->block;
}

void *sampling_consider_at(const struct allocation *allocation, const struct cpu_frame *from)
{
    struct block_extent block = {(uintptr_t)allocation->block, allocation->size};
    if (UNLIKELY(local.observer) && block.address && !allocation->is_custom && !os_in_critical_section() &&
        !is_made_by_allocator(from))
        local.observer(block.size, from);
    if (may_be_repeated(allocation) && block.address && sampling_fast_path.epoch == phase_epoch_fast() &&
        !is_made_by_allocator(from) &&
        numbered_stacks_allocate(block, (uintptr_t)local.task, from, next_gauges_if_safe()))
        return allocation->block;
    return consider_slow(allocation, from);
}

/* Also runs after the recording has stopped: removing old entries keeps later frees on the fast path. */
static OS_ALWAYS_INLINE struct thread *begin_removal(const void *block, struct cpu_frame from)
{
    if (!block || os_in_critical_section() || lifecycle_initialise(from.pc) < PHASE_IDLE)
        return NULL;
    struct thread *thread = guard_enter(from);
    if (!thread)
        guard_count_refused();
    return thread;
}

void sampling_forget(const void *block, const struct cpu_frame *from)
{
    struct thread *thread = begin_removal(block, *from);
    if (!thread)
        return;
    uint32_t serial = LOAD_RELAXED(image.serial);
    sample_log_end(thread, serial, sample_log_take(serial, block), next_gauges_if_safe());
    guard_leave_fast(thread);
}

void sampling_forget_custom(const spall_pool_t *pool, const void *block, struct cpu_frame from)
{
    struct thread *thread = begin_removal(block, from);
    if (!thread)
        return;
    uint32_t serial = LOAD_RELAXED(image.serial);
    uintptr_t key = pool ? pools_key(pool, block) : live_key(block, LIVE_TAG_CUSTOM);
    if (key)
        sample_log_end(thread, serial, live_take(image_heap_serial(serial), key), NULL);
    guard_leave_fast(thread);
}

void sampling_forget_pool(spall_pool_t *pool, struct cpu_frame from)
{
    struct thread *thread = begin_removal(pool, from);
    if (thread) {
        pools_release(thread, pool);
        guard_leave_fast(thread);
    }
}

struct held_sample sampling_hold(const void *block, struct cpu_frame from)
{
    struct held_sample held = {0};
    struct thread *thread = live_may_hold(block) ? begin_removal(block, from) : NULL;
    if (thread) {
        held.serial = LOAD_RELAXED(image.serial);
        held.token = sample_log_take(held.serial, block);
        if (held.token)
            gauges_poll(timebase_ticks(), next_gauges_if_safe()); /* RSS may be about to fall */
        guard_leave_fast(thread);
    }
    return held;
}

void sampling_release(struct held_sample held, const void *block, bool is_freed, struct cpu_frame from)
{
    struct thread *thread = held.token ? begin_removal(block, from) : NULL;
    if (!thread)
        return;
    if (is_freed)
        sample_log_end(thread, held.serial, held.token, NULL);
    else
        sample_log_put_back(thread, held.serial, live_key(block, 0), held.token);
    guard_leave_fast(thread);
}
