#include "alloc/sample_log.h"

#include "format/short_samples.h"
#include "os/assert.h"
#include "os/lock.h"
#include "runtime/output/notes.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/guard.h"

/* A token is the sample's id or, under a ring, this bit and the address of a copy of the sample. */
#define TOKEN_IS_COPY (UINT64_C(1) << 63)

OS_THREAD_LOCAL uint64_t sample_log_last_id_tls;
static struct os_lock copies_lock;
static struct sample_store copies;

struct sample_copy *sample_log_copy(struct sample_store *store, const struct thread *thread,
                                    const struct sample_record *sample)
{
    return sample_copy_new(store, (struct sample_origin){timebase_ticks(), thread->stream, thread_shown_id(thread)},
                           sample);
}

static struct sample_copy *copy_of(uint64_t token)
{
    return token & TOKEN_IS_COPY ? (struct sample_copy *)(uintptr_t)(token - TOKEN_IS_COPY) : NULL;
}

static void visit_token(void *visit, uint64_t token)
{
    const struct sample_copy *copy = copy_of(token);
    if (copy)
        sample_log_visit_copy(*(live_sample_visitor **)visit, copy);
}

static bool list_live(live_sample_visitor *visit)
{
    return live_visit(image_heap_serial(image.serial), visit_token, (void *)&visit);
}

static void lock_copies(void)
{
    if (!os_lock(&copies_lock, LOCK_SAMPLE_COPIES))
        memset(&copies, 0, sizeof copies);
}

/* Returns the sample's id. */
static uint64_t give_up_token(uint64_t token)
{
    struct sample_copy *copy = copy_of(token);
    if (LIKELY(!copy))
        return token;
    uint64_t id = copy->id;
    lock_copies();
    sample_copy_free(&copies, copy);
    os_unlock(&copies_lock);
    return id;
}

uint64_t sample_log_next_id(void)
{
    if (sample_log_last_id % SAMPLE_ID_RUN == 0 || sample_log_last_id <= image.last_inherited_id)
        sample_log_last_id = atomic_fetch_add(&image.sample_ids, SAMPLE_ID_RUN);
    return ++sample_log_last_id;
}

void sample_log_prepare(struct thread *thread, struct sample_record *sample, const struct cpu_frame *from)
{
    sample_log_repair_calls(thread, from);
    notes_sync_modules();
    sample->id = sample_log_next_id();
}

void sample_log_end_replaced(struct thread *thread, uintptr_t key, uint64_t token)
{
    sample_log_write_free(thread, give_up_token(token));
    /* A custom allocator need not report its frees. */
    if (key >> LIVE_TAG_SHIFT == 0)
        image_count_loss(LOSS_MISSED_FREES);
}

bool sample_log_track_token(struct thread *thread, uintptr_t key, uint64_t token)
{
    OS_ASSERT(thread_holds_guard(thread));
    uint64_t replaced = 0;
    if (UNLIKELY(!token || !live_put(image_heap_serial(thread->serial), key, token, &replaced))) {
        give_up_token(token);
        if (thread->serial == image.serial)
            image_count_loss(LOSS_UNTRACKED_SAMPLES);
        return false;
    }
    if (UNLIKELY(replaced || (replaced = shadow_take(image_heap_serial(thread->serial), key))))
        sample_log_end_replaced(thread, key, replaced);
    return true;
}

void sample_log_track(struct thread *thread, uintptr_t key, const struct sample_record *sample)
{
    uint64_t token = sample->id;
    if (UNLIKELY(image.ring_size)) {
        ring_set_lister(LIVE_BLOCKS, list_live);
        lock_copies();
        struct sample_copy *copy = sample_log_copy(&copies, thread, sample);
        os_unlock(&copies_lock);
        token = copy ? (uintptr_t)copy + TOKEN_IS_COPY : 0;
    }
    sample_log_track_token(thread, key, token);
}

struct written_sample sample_log_write(struct thread *thread, const struct sample_record *sample)
{
    struct stream_writer *writer = thread->samples;
    uint64_t now = usage_event_time(thread);
    uint8_t *out = stream_reserve(writer, record_sample_room(sample));
    uint8_t *end = record_put_sample(out, &writer->encoder, now, sample);
    stream_commit(writer, end);
    thread->backtrace_is_written =
        sample->frames + sample->frame_count == thread->backtrace_cache.frames + BACKTRACE_CAPACITY;
    return (struct written_sample){now, (size_t)(end - out)};
}

void sample_log_write_free(struct thread *thread, uint64_t id)
{
    struct stream_writer *writer = thread->samples;
    uint64_t now = usage_event_time(thread);
    stream_commit(writer, record_put_free(stream_reserve(writer, RECORD_ROOM), &writer->encoder, now, id));
}

void sample_log_end(struct thread *thread, uint32_t serial, uint64_t token, allocator_gauges *ask)
{
    uint64_t id = give_up_token(token);
    if (!id || !guard_join_recording(thread) || thread->serial != serial)
        return;
    struct stream_writer *writer = thread->samples;
    uint64_t now = usage_event_time(thread);
    if (gauges_poll(now, ask))
        now = usage_event_time(thread);
    stream_commit(writer, record_put_free(stream_reserve(writer, RECORD_ROOM), &writer->encoder, now, id));
}

void sample_log_put_back(struct thread *thread, uint32_t serial, uintptr_t key, uint64_t token)
{
    if (!guard_join_recording(thread) || thread->serial != serial) {
        give_up_token(token);
        return;
    }
    const struct sample_copy *copy = copy_of(token);
    if (!copy) {
        sample_log_track_token(thread, key, token);
        return;
    }
    /* The ring may have listed the live samples while this one was out of the table, so write it again. The copy stays
     * valid, since only this thread can free the block. */
    struct sample_record again = sample_copy_read(copy);
    again.flags |= SAMPLE_CARRIED;
    if (sample_log_track_token(thread, key, token))
        sample_log_write(thread, &again);
}
