#include "runtime/output/image.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "format/checksum.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/capture.h"
#include "runtime/output/message.h"
#include "runtime/output/phase.h"

struct image_facts image;

static struct os_lock lock;
static struct {
    bool is_open, is_stopped, maps;
} file;

static struct {
    struct clock_pair start;
    _Atomic uint64_t baseline_ns;
} calibration;

/* Collects what is found out before there is a file. */
static struct image_header early_header;
static struct image_header *_Atomic header = &early_header;
/* Conditions that hold for a forked child too. */
static _Atomic uint32_t lasting_conditions;

void image_read_clock(struct clock_pair *pair)
{
    struct clock_pair now;
    if (LOAD_RELAXED(image.ticks_are_ns))
        now.ticks = now.ns = os_monotonic_ns();
    else
        os_read_clock_pair(&now.ticks, &now.ns);
    pair->ticks = 0;
    SIGNAL_FENCE();
    pair->ns = now.ns;
    SIGNAL_FENCE();
    pair->ticks = now.ticks;
}

void image_calibrate(const struct clock_pair *now)
{
    uint64_t baseline = now->ns - calibration.start.ns;
    if (baseline <= 2 * LOAD_RELAXED(calibration.baseline_ns) || now->ticks <= calibration.start.ticks)
        return;
    STORE_RELAXED(calibration.baseline_ns, baseline);
    __extension__ unsigned __int128 ticks = now->ticks - calibration.start.ticks;
    STORE_RELAXED(image.ticks_per_ns, (uint64_t)((ticks << TICK_RATIO_BITS) / baseline));
}

static void write_in_place(const void *data, size_t size, uint64_t offset)
{
    int fd = kept_file_descriptor(&image.file);
    if (fd >= 0)
        os_write_at(fd, &(struct iovec){(void *)data, size}, 1, offset);
}

static void sync_header(void)
{
    if (!file.maps)
        write_in_place(header, sizeof *header, 0);
}

static void stop(enum stop_reason reason, int cause)
{
    file.is_stopped = true;
    header->stop_errno = cause;
    image_read_clock(&header->stop);
    header->stop_reason = reason;
    sync_header();
    phase_change(PHASE_RECORDING, PHASE_IDLE);
    if (!capture_may_announce_stop())
        return;
    if (reason == STOP_SIZE_CAP)
        message_say("recording stopped at the size limit of %llu KiB (SPALL_ALLOC_MAX_SIZE); the program goes on",
                    (unsigned long long)capture.manifest->max_size >> 10);
    else
        message_say("recording stopped: cannot write %s: %s; the program goes on", capture.path, os_error_text(cause));
}

/* Writes a block that is in `parts` at `offset`. Returns the descriptor that it used, or -1. */
static int extend(struct kept_file *target, uint32_t serial, struct iovec *parts, int count, uint64_t offset)
{
    if (!file.is_open || file.is_stopped || serial != image.serial)
        return -1;
    const struct block_header *block = parts[0].iov_base;
    uint64_t end = offset + block->size;
    uint64_t growth = end - target->size;
    if (!capture_charge(growth, image.ring_size && block->kind != BLOCK_LIVE ? growth : 0)) {
        stop(STOP_SIZE_CAP, 0);
        return -1;
    }
    int fd = kept_file_descriptor(target);
    if (fd < 0 || !os_write_at(fd, parts, count, offset)) {
        stop(fd < 0 ? STOP_FILE_LOST : STOP_WRITE_FAILED, errno);
        return -1;
    }
    target->size = end;
    if (target == &image.file)
        header->committed_size = target->size;
    sync_header();
    return fd;
}

bool image_append_to(struct kept_file *target, uint32_t serial, struct block_header *block, const void *payload,
                     size_t length)
{
    static const char padding[BLOCK_ALIGNMENT];
    block_seal(block, payload, length);
    struct iovec parts[] = {
        {block, sizeof *block}, {(void *)payload, length}, {(void *)padding, block->size - sizeof *block - length}};
    os_lock_critical(&lock);
    bool is_written = extend(target, serial, parts, COUNT_OF(parts), target->size) >= 0;
    /* A segment does not count until its live samples have all been listed. */
    if (is_written && target != &image.file && block->kind != BLOCK_LIVE && block->kind != BLOCK_CUT)
        header->ring.committed_size = target->size;
    os_unlock_critical(&lock);
    return is_written;
}

bool image_append(uint32_t serial, struct block_header *block, const void *payload, size_t length)
{
    return image_append_to(&image.file, serial, block, payload, length);
}

void image_note_ring(uint64_t first, uint64_t last)
{
    os_lock_critical(&lock);
    if (last != header->ring.last)
        header->ring.committed_size = 0;
    header->ring.first = first;
    header->ring.last = last;
    sync_header();
    os_unlock_critical(&lock);
}

uint64_t image_first_segment(void)
{
    return header->ring.first;
}

void image_note_listed(int ring_file, uint64_t size)
{
    os_lock_critical(&lock);
    header->listed_sizes[ring_file] = size;
    sync_header();
    os_unlock_critical(&lock);
}

void image_give_up(void)
{
    int cause = errno;
    os_lock_critical(&lock);
    if (file.is_open && !file.is_stopped)
        stop(STOP_WRITE_FAILED, cause);
    os_unlock_critical(&lock);
}

static void note_unmapped(void)
{
    if (!(atomic_fetch_or(&header->conditions, CONDITION_UNMAPPED) & CONDITION_UNMAPPED))
        sync_header();
}

bool image_add_buffer(uint32_t serial, uint32_t size, struct thread_buffer *buffer)
{
    struct block_header *memory = os_map(size);
    if (memory)
        *memory = (struct block_header){
            .magic = BLOCK_MAGIC, .kind = BLOCK_THREAD_BUFFER, .size = size, .header_checksum = ~size};
    os_lock_critical(&lock);
    /* Writing the zeros takes the disk space now, when failing is an error and not a SIGBUS. */
    uint64_t offset = (image.file.size + CPU_PAGE_SIZE - 1) / CPU_PAGE_SIZE * CPU_PAGE_SIZE;
    int fd = memory ? extend(&image.file, serial, &(struct iovec){memory, size}, 1, offset) : -1;
    struct block_header *view = fd >= 0 && file.maps ? os_map_file(fd, offset, size) : NULL;
    if (fd >= 0 && !view)
        note_unmapped();
    os_unlock_critical(&lock);
    if (fd < 0 || view)
        os_unmap(memory, size);
    if (fd >= 0)
        *buffer = (struct thread_buffer){view ? view : memory, offset, size, view != NULL};
    return fd >= 0;
}

void image_sync_buffer(uint32_t serial, const struct thread_buffer *buffer)
{
    if (buffer->is_view)
        return;
    os_lock_critical(&lock);
    if (file.is_open && serial == image.serial && buffer->offset) {
        /* The owner may be adding records, so the length is read before the bytes that it covers. */
        struct block_header snapshot = *buffer->header;
        write_in_place(block_payload(buffer->header), snapshot.length, buffer->offset + sizeof snapshot);
        write_in_place(&snapshot, sizeof snapshot, buffer->offset);
    }
    os_unlock_critical(&lock);
}

static bool create_file(void)
{
    for (unsigned turn = 0;; turn++) {
        snprintf(image.file.name, sizeof image.file.name, "%u-%u" IMAGE_SUFFIX, (unsigned)image.pid, turn);
        if (kept_file_create(&image.file))
            return true;
        if (errno != EEXIST)
            return false;
    }
}

static void describe(struct image_header *page, const struct settings *settings, uint64_t seed, uint32_t flags)
{
    image_read_clock(&page->start);
    page->start_raw_offset_ns = os_raw_clock_offset_ns();
    calibration.start = page->start;
    calibration.baseline_ns = 0;
    page->rate = image.rate = settings->rate;
    page->ring_size = image.ring_size = settings->ring_size;
    page->filter = settings->filter;
    page->seed = seed;
    page->pid = image.pid;
    page->parent_pid = (uint32_t)getppid();
    page->flags = flags | (image.ticks_are_ns ? IMAGE_TICKS_ARE_NS : 0) | (settings->has_seed ? IMAGE_SEED_GIVEN : 0);
    snprintf(page->program, sizeof page->program, "%s", os_program_name());
    preamble_seal(&page->preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE);
    page->committed_size = HEADER_PAGE_SIZE;
    page->conditions = lasting_conditions;
    for (int loss = 0; loss < LOSS_KINDS; loss++)
        page->losses[loss] = atomic_exchange(&early_header.losses[loss], 0);
}

static bool start_file(struct image_header *page, bool wants_mapping)
{
    if (!create_file())
        return false;
    int fd = image.file.fd;
    if (!os_write_at(fd, &(struct iovec){page, HEADER_PAGE_SIZE}, 1, 0)) {
        kept_file_close(&image.file);
        return false;
    }
    struct clock_pair now;
    image_read_clock(&now);
    image_calibrate(&now);
    struct image_header *view = wants_mapping && os_mapping_is_safe(fd) ? os_map_file(fd, 0, HEADER_PAGE_SIZE) : NULL;
    header = view ? view : page;
    image.file.size = HEADER_PAGE_SIZE;
    file.is_open = true;
    file.is_stopped = false;
    file.maps = view != NULL;
    if (view)
        os_unmap(page, HEADER_PAGE_SIZE);
    else
        note_unmapped();
    return true;
}

bool image_open(const struct settings *settings, uint64_t seed, uint32_t flags, struct error *error)
{
    /* A crowd of children must not use up what the rings that are running need for their live samples. */
    struct manifest *manifest = capture.manifest;
    bool is_crowded = settings->ring_size > 0 && manifest->first_pid != (uint32_t)getpid() &&
                      manifest_is_past(manifest, manifest->max_size / 4 * 3);
    uint64_t of_ring = settings->ring_size ? HEADER_PAGE_SIZE : 0;
    if (!capture.is_shared)
        manifest->ring.bytes_used = 0;
    if (is_crowded || !capture_charge(HEADER_PAGE_SIZE, of_ring))
        return error_set(error, "the capture has reached its size limit (SPALL_ALLOC_MAX_SIZE)");
    struct image_header *page = os_map(HEADER_PAGE_SIZE);
    if (!page)
        return error_set(error, "out of memory");
    os_lock_critical(&lock);
    if (!(flags & IMAGE_FORKED))
        image.ticks_are_ns = !settings->uses_counter || !os_counter_is_trusted();
    image.pid = (uint32_t)getpid();
    image.stream_count = 0;
    image.serial++;
    describe(page, settings, seed, flags);
    bool is_started = start_file(page, settings->maps_buffers);
    /* Only now, so that a reader finds a file for each image that is counted. */
    if (is_started) {
        image.ordinal = manifest->image_count++;
    } else {
        error_set(error, "cannot write %.500s: %s", capture.path, os_error_text(errno));
        os_unmap(page, HEADER_PAGE_SIZE);
        manifest_refund(manifest, HEADER_PAGE_SIZE, of_ring);
    }
    os_unlock_critical(&lock);
    return is_started;
}

void image_note_end(enum image_end kind, int exit_status)
{
    os_lock_critical(&lock);
    if (file.is_open) {
        header->exit_status = exit_status;
        header->end_raw_offset_ns = os_raw_clock_offset_ns();
        image_read_clock(&header->end);
        header->end_kind = kind;
        sync_header();
    }
    os_unlock_critical(&lock);
}

void image_close(void)
{
    os_lock_critical(&lock);
    if (file.is_open) {
        os_detach_view(atomic_exchange(&header, &early_header), HEADER_PAGE_SIZE);
        kept_file_close(&image.file);
        file.is_open = false;
    }
    os_unlock_critical(&lock);
}

void image_note_condition(enum image_condition condition)
{
    if (!(LOAD_RELAXED(lasting_conditions) & condition)) {
        lasting_conditions |= condition;
        header->conditions |= condition;
    }
}

void image_count_loss(enum loss loss)
{
    struct image_header *current = header;
    if (current != &early_header || loss == LOSS_BEFORE_START)
        current->losses[loss]++;
}

void image_count_watched_call(bool is_kept)
{
    struct image_header *current = header;
    current->watched_calls++;
    if (is_kept)
        current->kept_calls++;
}

/* A function of its own, so that the compiler cannot move the division outside the protected stretch. */
static OS_NOINLINE void raise_thinning(struct thinning *thinning, const struct rate *rate)
{
    if (rate->kind == RATE_BY_CALLS && rate->value == 1)
        return;
    _Atomic double *most = rate->kind == RATE_BY_CALLS ? &thinning->call_weight : &thinning->mean_bytes;
    double value = rate->kind == RATE_BY_CALLS ? 1 / rate->value : rate->value;
    for (double seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);) {
    }
}

void image_note_rate(struct rate rate)
{
    uint32_t float_state = cpu_float_state_enter();
    raise_thinning(&header->thinning, &rate);
    cpu_float_state_leave(float_state);
}
