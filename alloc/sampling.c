#include "alloc/sampling.h"

#include "alloc/live.h"
#include "alloc/next.h"
#include "alloc/profile.h"
#include "format/checksum.h"
#include "os/quiet.h"
#include "runtime/event.h"
#include "runtime/fibers.h"
#include "runtime/life.h"
#include "runtime/nesting.h"
#include "runtime/notes.h"

/* Threads take sample ids in runs, so that they do not fight over one counter. */
enum { ID_RUN = 256 };

OS_THREAD_LOCAL struct sampling_gate sampling_gate;

/* The recording and the profile each have a rate, and neither may thin the other. */
static OS_THREAD_LOCAL struct {
    struct sampler samplers[2];
    struct sampler *recording, *profile; /* one of them is the gate's, unless both are on */
    uint64_t random;
    uint32_t generation; /* that `random` was seeded in */
    uint64_t last_id;
    void *task;
} local;

void sampling_set_task(void *task)
{
    local.task = task;
}

static void start_samplers(uint32_t epoch, enum phase phase)
{
    static _Atomic uint64_t thread_count;
    if (local.generation != os_generation()) {
        uint64_t ordinal = thread_count++;
        local.random = checksum(&ordinal, sizeof ordinal, life_sampling_seed());
        local.generation = os_generation();
    }
    local.recording = &local.samplers[0];
    local.profile = &local.samplers[1];
    struct rate none = {.kind = RATE_BY_CALLS};
    sampler_start(local.recording, phase == PHASE_RECORDING ? life_recording_rate() : none, &local.random);
    sampler_start(local.profile, profile_rate(), &local.random);
    struct sampler **only = sampler_is_off(local.profile)     ? &local.recording
                            : sampler_is_off(local.recording) ? &local.profile
                                                              : NULL;
    sampling_gate.sampler = only ? **only : (struct sampler){0};
    if (only)
        *only = &sampling_gate.sampler;
    sampling_gate.epoch = epoch;
}

static bool catch_up(uintptr_t caller)
{
    enum phase phase = life_phase(caller);
    if (phase != PHASE_IDLE && phase != PHASE_RECORDING) {
        image_count_loss(LOSS_BEFORE_START);
        return false;
    }
    /* The gate must stay shut until the allocator can be called. */
    if (!next_is_ready())
        return false;
    uint32_t epoch = phase_epoch();
    start_samplers(epoch, phase_now());
    return true;
}

static void write_free(struct thread *thread, uint64_t id)
{
    uint8_t *out = stream_reserve(thread, RECORD_ROOM);
    stream_commit(thread, record_put_free(out, &thread->coder, stream_now(thread), id));
}

static void track(struct thread *thread, uintptr_t key, uint64_t id)
{
    uint64_t replaced_id;
    if (!live_put(thread->serial, key, id, &replaced_id) && thread->serial == image.serial)
        image_count_loss(LOSS_UNTRACKED_SAMPLES);
    else if (replaced_id)
        write_free(thread, replaced_id);
}

static uint64_t next_id(void)
{
    static _Atomic uint64_t ids_taken;
    if (local.last_id % ID_RUN == 0)
        local.last_id = atomic_fetch_add(&ids_taken, ID_RUN);
    return ++local.last_id;
}

static void record_sample(struct thread *thread, struct sample_record *sample, const void *block, struct cpu_frame from)
{
    if (thread->top->sp || LOAD_RELAXED(fibers_are_in_use)) {
        struct walk walk;
        walk_start(&walk, from, &thread->readable);
        nesting_repair(thread, &walk);
    }
    notes_sync_modules();
    sample->id = next_id();
    sample->probability = sampler_joint_probability(local.recording, local.profile, sample->size);
    track(thread, live_key(block, sample->flags & SAMPLE_CUSTOM), sample->id);
    uint8_t *out = stream_reserve(thread, record_sample_room(sample));
    stream_commit(thread, record_put_sample(out, &thread->coder, stream_now(thread), sample));
}

static void take_sample(struct thread *thread, struct allocation allocation, bool is_for_profile, struct cpu_frame from)
{
    enum backtrace_end end;
    size_t count = walk_backtrace(from, &thread->readable, thread->backtrace, COUNT_OF(thread->backtrace), &end);
    struct sample_record sample = {
        .size = allocation.size,
        .task = (uintptr_t)local.task,
        .type = allocation.type ? notes_bounded_string(allocation.type) : (struct text){"", 0},
        .frames = thread->backtrace,
        .frame_count = (uint32_t)count,
        .flags = (allocation.is_custom ? SAMPLE_CUSTOM : 0) | (end == BACKTRACE_TOO_DEEP ? SAMPLE_STACK_TOO_DEEP : 0) |
                 (end == BACKTRACE_BROKEN ? SAMPLE_STACK_BROKEN : 0),
    };
    if (is_for_profile) {
        sample.probability = sampler_probability(local.profile, allocation.size);
        profile_add(thread, &sample);
    }
    if (event_is_recording(thread))
        record_sample(thread, &sample, allocation.block, from);
}

static bool is_made_by_allocator(struct cpu_frame from)
{
    return next_is_running && (os_is_own_address(from.pc) || next_contains((const void *)from.pc));
}

void *sampling_consider(struct allocation allocation, struct cpu_frame from)
{
    if (os_is_quiet() || ((sampling_gate.epoch != phase_epoch() || !sampling_gate.epoch) && !catch_up(from.pc)))
        return allocation.block;
    bool is_for_recording = sampler_takes(local.recording, allocation.size, &local.random);
    bool is_for_profile = sampler_takes(local.profile, allocation.size, &local.random);
    if (!(is_for_recording || is_for_profile) || !allocation.block || is_made_by_allocator(from))
        return allocation.block;
    struct thread *thread = event_begin(from);
    if (thread) {
        take_sample(thread, allocation, is_for_profile, from);
        event_end(thread);
        return allocation.block;
    }
    event_count_refused();
    if (is_for_profile)
        profile_count_dropped();
    return allocation.block;
}

/* Entries outlast a recording that has stopped, and taking them out keeps later frees on the fast path. */
static struct thread *begin_removal(const void *block, struct cpu_frame from)
{
    if (!block || os_is_quiet() || life_phase(from.pc) < PHASE_IDLE)
        return NULL;
    struct thread *thread = event_begin(from);
    if (!thread)
        event_count_refused();
    return thread;
}

void sampling_forget(const void *block, bool is_custom, struct cpu_frame from)
{
    struct thread *thread = begin_removal(block, from);
    if (!thread)
        return;
    uint32_t serial = LOAD_RELAXED(image.serial);
    uint64_t id = live_take(serial, live_key(block, is_custom));
    if (id && event_is_recording(thread) && thread->serial == serial)
        write_free(thread, id);
    event_end(thread);
}

struct held_sample sampling_hold(const void *block, struct cpu_frame from)
{
    struct held_sample held = {0};
    struct thread *thread = live_may_hold(block) ? begin_removal(block, from) : NULL;
    if (thread) {
        held.serial = LOAD_RELAXED(image.serial);
        held.id = live_take(held.serial, live_key(block, false));
        event_end(thread);
    }
    return held;
}

void sampling_release(struct held_sample held, const void *block, bool is_freed, struct cpu_frame from)
{
    struct thread *thread = held.id ? event_begin_recording(from) : NULL;
    if (!thread)
        return;
    if (thread->serial == held.serial && is_freed)
        write_free(thread, held.id);
    else if (thread->serial == held.serial)
        track(thread, live_key(block, false), held.id);
    event_end(thread);
}
