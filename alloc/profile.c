#include "alloc/profile.h"

#include <string.h>

#include "alloc/next.h"
#include "os/assert.h"
#include "os/clock.h"
#include "os/critical.h"
#include "os/lock.h"
#include "os/memory.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/output/message.h"

enum { BLOCK_SIZE = 64 << 10 };

/* Followed by its frames and its type. Never changes once it is in the list. */
struct kept_sample {
    spall_alloc_t alloc;
    struct kept_sample *next;
};

struct profile_block {
    struct profile_block *previous;
    size_t used;
};

struct cursor {
    const struct kept_sample *sample;
    size_t left;
};

static struct thread_profile *_Atomic profiles;
static _Atomic size_t bytes_used, byte_limit = SPALL_DEFAULT_PROFILE_LIMIT, dropped_count;
/* One word, so that no thread sees half a change: a probability, or minus a number of bytes. */
static _Atomic double signed_rate;

const char profile_untagged_custom[] = "unknown";

static struct os_lock fetch_lock;
static spall_alloc_t *fetched;
static size_t fetched_count;

struct rate profile_rate(void)
{
    double value = signed_rate;
    return value < 0 ? (struct rate){.kind = RATE_BY_BYTES, .value = -value}
                     : (struct rate){.kind = RATE_BY_CALLS, .value = value};
}

static void set_rate(double value)
{
    lifecycle_initialise(0);
    signed_rate = value;
    phase_next_epoch();
}

static void start(double value)
{
    static _Atomic bool has_started;
    lifecycle_initialise(0);
    if (!atomic_exchange(&has_started, true) && next_ensure_found() && !next_follows_us())
        message_say("another malloc comes before ours, so the profile may hold only tagged allocations");
    set_rate(value);
}

bool spall_start_alloc_profile(double sample_rate)
{
    /* Lower rates would never draw a sample, and the sampler's sums would overflow. */
    const double least = 1e-15;
    if (__builtin_isnan(sample_rate) || sample_rate < 0 || sample_rate > 1)
        return false;
    start(sample_rate < least ? 0 : sample_rate);
    return true;
}

bool spall_start_alloc_profile_bytes(size_t mean_bytes)
{
    const size_t most = (size_t)1 << 50;
    if (mean_bytes > 0)
        start(-(double)(mean_bytes < most ? mean_bytes : most));
    return mean_bytes > 0;
}

void spall_stop_alloc_profile(void)
{
    set_rate(0);
}

void spall_set_alloc_profile_limit(size_t bytes)
{
    byte_limit = bytes;
}

void profile_count_dropped(void)
{
    dropped_count++;
}

static void *take_room(struct thread_profile *profile, size_t size)
{
    if (!profile->block || profile->block->used + size > BLOCK_SIZE) {
        struct profile_block *block =
            atomic_fetch_add(&bytes_used, BLOCK_SIZE) + BLOCK_SIZE <= byte_limit ? os_map(BLOCK_SIZE) : NULL;
        if (!block) {
            bytes_used -= BLOCK_SIZE;
            return NULL;
        }
        *block = (struct profile_block){profile->block, sizeof *block};
        profile->block = block;
    }
    void *room = (char *)profile->block + profile->block->used;
    profile->block->used += (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    return room;
}

static OS_NOINLINE void set_weight(spall_alloc_t *alloc, const struct sample_record *sample)
{
    alloc->weight = 1 / sample->probability;
}

static void fill(struct kept_sample *kept, const struct thread *thread, const struct sample_record *sample)
{
    void **frames = (void **)(kept + 1);
    char *type = (char *)(frames + sample->frame_count);
    memcpy((void *)frames, sample->frames, sample->frame_count * sizeof *frames);
    memcpy(type, sample->type.data, sample->type.length);
    kept->alloc = (spall_alloc_t){
        .type = sample->type.length             ? type
                : sample->flags & SAMPLE_CUSTOM ? profile_untagged_custom
                                                : "unknown",
        .backtrace = {frames, sample->frame_count},
        .size = sample->size,
        .task = (void *)sample->task,
        .timestamp = os_monotonic_ns(),
        .thread_id = thread_shown_id(thread),
        .backtrace_is_partial = sample->flags & (SAMPLE_STACK_TOO_DEEP | SAMPLE_STACK_BROKEN),
    };
    uint32_t float_state = cpu_float_state_enter();
    set_weight(&kept->alloc, sample);
    cpu_float_state_leave(float_state);
}

static struct thread_profile *profile_of(struct thread *thread)
{
    struct thread_profile *profile = &thread->profile;
    if (UNLIKELY(!profile->is_listed)) {
        os_critical_enter();
        profile->next = profiles;
        while (!atomic_compare_exchange_weak(&profiles, &profile->next, profile)) {
        }
        profile->is_listed = true;
        os_critical_leave();
    }
    return profile;
}

void profile_add(struct thread *thread, const struct sample_record *sample)
{
    OS_ASSERT(thread_holds_guard(thread));
    struct thread_profile *profile = profile_of(thread);
    os_lock(&profile->lock, LOCK_THREAD_PROFILE);
    struct kept_sample *kept =
        take_room(profile, sizeof *kept + sample->frame_count * sizeof(void *) + sample->type.length + 1);
    if (kept) {
        /* In this order the list is consistent at every moment, since another thread may fork at any time. */
        fill(kept, thread, sample);
        SIGNAL_FENCE();
        *(profile->last ? &profile->last->next : &profile->first) = kept;
        profile->last = kept;
        SIGNAL_FENCE();
        profile->count++;
    } else {
        profile_count_dropped();
    }
    os_unlock(&profile->lock);
}

static void sift_down(struct cursor *heap, size_t count, size_t parent)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && heap[child + 1].sample->alloc.timestamp < heap[child].sample->alloc.timestamp)
            child++;
        if (heap[parent].sample->alloc.timestamp <= heap[child].sample->alloc.timestamp)
            return;
        struct cursor earlier = heap[child];
        heap[child] = heap[parent];
        heap[parent] = earlier;
    }
}

static void merge(struct cursor *heap, size_t count, spall_alloc_t *out)
{
    for (size_t i = count / 2; i-- > 0;)
        sift_down(heap, count, i);
    while (count > 0) {
        *out++ = heap->sample->alloc;
        if (--heap->left > 0)
            heap->sample = heap->sample->next;
        else
            *heap = heap[--count];
        sift_down(heap, count, 0);
    }
}

static void begin_fetch_or_free(void)
{
    os_critical_enter();
    if (os_lock(&fetch_lock, LOCK_PROFILE_FETCH))
        os_unmap(fetched, fetched_count * sizeof *fetched);
    fetched = NULL;
    fetched_count = 0;
}

spall_alloc_results_t spall_fetch_alloc_profile(void)
{
    begin_fetch_or_free();
    struct thread_profile *first = profiles;
    size_t heap_size = 0;
    for (const struct thread_profile *profile = first; profile; profile = profile->next)
        heap_size += sizeof(struct cursor);
    struct cursor *heap = heap_size ? os_map(heap_size) : NULL;
    size_t cursor_count = 0;
    size_t total = 0;
    for (struct thread_profile *profile = first; profile; profile = profile->next) {
        os_lock(&profile->lock, LOCK_THREAD_PROFILE);
        if (profile->count && heap)
            heap[cursor_count++] = (struct cursor){profile->first, profile->count};
        total += profile->count;
        os_unlock(&profile->lock);
    }
    fetched = cursor_count ? os_map(total * sizeof *fetched) : NULL;
    if (fetched) {
        fetched_count = total;
        merge(heap, cursor_count, fetched);
    }
    os_unmap(heap, heap_size);
    spall_alloc_results_t results = {fetched, fetched_count, dropped_count + total - fetched_count};
    os_unlock_critical(&fetch_lock);
    return results;
}

void spall_free_alloc_profile(void)
{
    begin_fetch_or_free();
    dropped_count = 0;
    for (struct thread_profile *profile = profiles; profile; profile = profile->next) {
        os_lock(&profile->lock, LOCK_THREAD_PROFILE);
        struct profile_block *block = profile->block;
        profile->count = 0;
        profile->first = profile->last = NULL;
        profile->block = NULL;
        os_unlock(&profile->lock);
        for (struct profile_block *previous; block; block = previous) {
            previous = block->previous;
            os_unmap(block, BLOCK_SIZE);
            bytes_used -= BLOCK_SIZE;
        }
    }
    os_unlock_critical(&fetch_lock);
}

void profile_with_fetched(void (*visit)(const spall_alloc_t *allocs, size_t count))
{
    os_lock(&fetch_lock, LOCK_PROFILE_FETCH);
    visit(fetched, fetched_count);
    os_unlock(&fetch_lock);
}
