#include "runtime/output/image_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "format/checksum.h"
#include "os/assert.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/capture.h"
#include "runtime/output/message.h"
#include "runtime/output/phase.h"
#include "runtime/output/timebase.h"

struct capture_file image_file;

static struct os_lock lock;
static struct {
    bool is_open, is_stopped, maps;
} state;

static char zeros[CPU_PAGE_SIZE];

/* Thread buffers that are in the file and mapped, and that no thread has yet. */
enum { BATCH_DIVISOR = 32, MAX_BATCH = 64 };
static struct spare_buffers {
    char *view;
    uint64_t offset;
    size_t size;
} spare;

/* The kernel takes a write a third faster if it covers one aligned stretch of the file, which is then a single large
 * page. So a full chunk is padded to the end of its stretch, and after other blocks one chunk is made shorter. */
enum { STRETCH = MAX_THREAD_BUFFER_SIZE, MAX_PADDING = STRETCH / 64, CHUNKS_TO_AWAIT = 4 };
static struct {
    _Atomic uint32_t excess;   /* of the file's size, over a multiple of STRETCH */
    _Atomic uint32_t to_await; /* chunks that may still come before the shorter one */
} alignment;

uint32_t image_file_plan_chunk(uint32_t size)
{
    uint32_t excess = LOAD_RELAXED(alignment.excess);
    if (size != STRETCH || excess == 0 || LOAD_RELAXED(alignment.to_await) > 0)
        return size;
    STORE_RELAXED(alignment.to_await, CHUNKS_TO_AWAIT);
    return size - (excess < size / 2 ? excess : size / 2);
}

static void align_chunk(struct block_header *chunk, uint64_t offset)
{
    uint32_t padding = (uint32_t)(0 - (offset + chunk->size)) % STRETCH;
    if (padding <= MAX_PADDING && chunk->size > MIN_THREAD_BUFFER_SIZE)
        block_pad(chunk, padding);
    uint32_t excess = (uint32_t)(offset + chunk->size) % STRETCH, to_await = LOAD_RELAXED(alignment.to_await);
    STORE_RELAXED(alignment.excess, excess);
    STORE_RELAXED(alignment.to_await, excess && to_await ? to_await - 1 : 0);
}

static void write_in_place(const void *data, size_t size, uint64_t offset)
{
    OS_ASSERT(os_holds_lock(LOCK_IMAGE_FILE));
    int fd = capture_file_descriptor(&image_file);
    if (fd >= 0)
        os_write_at(fd, &(struct os_bytes){data, size}, 1, offset);
}

static void sync_header(void)
{
    if (!state.maps)
        write_in_place(image.header, sizeof *image.header, 0);
}

static void stop(enum stop_reason reason, int cause)
{
    state.is_stopped = true;
    image.header->stop_errno = cause;
    timebase_read_pair(&image.header->stop);
    image.header->stop_reason = reason;
    sync_header();
    phase_change(PHASE_RECORDING, PHASE_IDLE);
    if (!capture_may_announce_stop())
        return;
    if (reason == STOP_SIZE_CAP)
        message_say("recording stopped at the size limit of %llu KiB (SPALL_ALLOC_MAX_SIZE); the program goes on%s",
                    (unsigned long long)capture.manifest->max_size >> 10,
                    image.ring_size ? "" : ". To keep the newest events instead, use --ring (SPALL_ALLOC_RING)");
    else
        message_say("recording stopped: cannot write %s: %s; the program goes on", capture.path, os_error_text(cause));
}

/* Writes a block that is in `parts` at `offset`. Returns the descriptor that it used, or -1. */
static int extend(struct capture_file *target, uint32_t serial, struct os_bytes *parts, int count, uint64_t offset)
{
    OS_ASSERT(os_holds_lock(LOCK_IMAGE_FILE));
    OS_ASSERT(offset >= target->size);
    if (!state.is_open || state.is_stopped || serial != image.serial)
        return -1;
    const struct block_header *block = parts[0].data;
    uint64_t end = offset + block->size;
    uint64_t growth = end - target->size;
    if (!capture_charge(growth, image.ring_size && block->kind != BLOCK_LIVE ? growth : 0)) {
        stop(STOP_SIZE_CAP, 0);
        return -1;
    }
    int fd = capture_file_descriptor(target);
    if (fd < 0 || !os_write_at(fd, parts, count, offset)) {
        stop(fd < 0 ? STOP_FILE_LOST : STOP_WRITE_FAILED, errno);
        return -1;
    }
    target->size = end;
    if (target == &image_file)
        image.header->committed_size = target->size;
    sync_header();
    return fd;
}

bool image_file_append_to(struct capture_file *target, uint32_t serial, struct block_header *block, const void *payload,
                          size_t length)
{
    block_seal(block, payload, length);
    os_lock_critical(&lock, LOCK_IMAGE_FILE);
    if (block->kind == BLOCK_CHUNK)
        align_chunk(block, target->size);
    struct os_bytes parts[] = {
        {block, sizeof *block}, {payload, length}, {zeros, block->size - sizeof *block - length}};
    bool is_written = extend(target, serial, parts, COUNT_OF(parts), target->size) >= 0;
    /* A new segment is committed only after its whole list of live samples. */
    if (is_written && target != &image_file && block->kind != BLOCK_LIVE && block->kind != BLOCK_CUT)
        image.header->ring.committed_size = target->size;
    os_unlock_critical(&lock);
    return is_written;
}

bool image_file_append(uint32_t serial, struct block_header *block, const void *payload, size_t length)
{
    return image_file_append_to(&image_file, serial, block, payload, length);
}

void image_file_note_ring(uint64_t first, uint64_t last)
{
    os_lock_critical(&lock, LOCK_IMAGE_FILE);
    if (last != image.header->ring.last)
        image.header->ring.committed_size = 0;
    image.header->ring.first = first;
    image.header->ring.last = last;
    sync_header();
    os_unlock_critical(&lock);
}

void image_file_note_listed(int ring_file, uint64_t size)
{
    os_lock_critical(&lock, LOCK_IMAGE_FILE);
    image.header->listed_sizes[ring_file] = size;
    sync_header();
    os_unlock_critical(&lock);
}

void image_file_fail(void)
{
    int cause = errno;
    os_lock_critical(&lock, LOCK_IMAGE_FILE);
    if (state.is_open && !state.is_stopped)
        stop(STOP_WRITE_FAILED, cause);
    os_unlock_critical(&lock);
}

static void note_unmapped(void)
{
    if (!(atomic_fetch_or(&image.header->conditions, CONDITION_UNMAPPED) & CONDITION_UNMAPPED))
        sync_header();
}

static struct block_header empty_buffer_header(uint32_t size)
{
    return (struct block_header){
        .magic = BLOCK_MAGIC, .kind = BLOCK_THREAD_BUFFER, .size = size, .header_checksum = ~size};
}

/* Writing the zeros takes the disk space now, when failing is an error and not a SIGBUS. Returns as extend does. */
static int write_empty_buffer(uint32_t serial, uint32_t size, uint64_t offset)
{
    struct os_bytes parts[1 + MAX_THREAD_BUFFER_SIZE / sizeof zeros];
    struct block_header header = empty_buffer_header(size);
    int count = 0;
    parts[count++] = (struct os_bytes){&header, sizeof header};
    for (size_t done = 0; done < size; done += sizeof zeros)
        parts[count++] = (struct os_bytes){zeros, sizeof zeros - (done ? 0 : sizeof header)};
    return extend(&image_file, serial, parts, count, offset);
}

/* With many threads, one mapping serves several, or we would use up the program's limit on mappings. Each buffer must
 * then have whole pages to itself. */
static uint32_t buffers_to_add(uint32_t size)
{
    bool can_share = size == MIN_THREAD_BUFFER_SIZE && state.maps && os_page_size() == CPU_PAGE_SIZE;
    uint32_t count = can_share ? 1 + image.stream_count / BATCH_DIVISOR : 1;
    return count < MAX_BATCH ? count : MAX_BATCH;
}

static bool add_buffers(uint32_t serial, uint32_t size, struct thread_buffer *first)
{
    uint64_t offset = (image_file.size + CPU_PAGE_SIZE - 1) / CPU_PAGE_SIZE * CPU_PAGE_SIZE;
    uint32_t count = buffers_to_add(size);
    int fd = -1;
    for (uint32_t i = 0; i < count; i++)
        if ((fd = write_empty_buffer(serial, size, offset + i * size)) < 0)
            return false;
    char *view = state.maps ? os_map_file(fd, offset, count * size) : NULL;
    if (view && count > 1)
        spare = (struct spare_buffers){view + size, offset + size, (count - 1) * size};
    struct block_header *header = view ? (void *)view : os_map(size);
    if (!header)
        return false;
    if (!view) {
        note_unmapped();
        *header = empty_buffer_header(size);
    }
    *first = (struct thread_buffer){header, offset, size, view != NULL};
    return true;
}

bool image_file_add_buffer(uint32_t serial, uint32_t size, struct thread_buffer *buffer)
{
    os_lock_critical(&lock, LOCK_IMAGE_FILE);
    bool has_spare = size == MIN_THREAD_BUFFER_SIZE && spare.size > 0 && serial == image.serial && !state.is_stopped;
    if (has_spare) {
        *buffer = (struct thread_buffer){(void *)spare.view, spare.offset, size, true};
        spare = (struct spare_buffers){spare.view + size, spare.offset + size, spare.size - size};
    }
    bool is_added = has_spare || add_buffers(serial, size, buffer);
    os_unlock_critical(&lock);
    return is_added;
}

void image_file_sync_buffer(uint32_t serial, const struct thread_buffer *buffer)
{
    if (buffer->is_view)
        return;
    os_lock_critical(&lock, LOCK_IMAGE_FILE);
    if (state.is_open && serial == image.serial && buffer->offset) {
        /* The owner may be adding records, so the length is read before the bytes that it covers. */
        struct block_header snapshot = *buffer->header;
        write_in_place(block_payload(buffer->header), snapshot.length, buffer->offset + sizeof snapshot);
        write_in_place(&snapshot, sizeof snapshot, buffer->offset);
    }
    os_unlock_critical(&lock);
}

static bool create_file(void)
{
    for (unsigned attempt = 0;; attempt++) {
        snprintf(image_file.name, sizeof image_file.name, "%u-%u" IMAGE_SUFFIX, (unsigned)image.pid, attempt);
        if (capture_file_create(&image_file))
            return true;
        if (errno != EEXIST)
            return false;
    }
}

static bool start_file(struct image_header *draft, bool wants_mapping)
{
    if (!create_file())
        return false;
    int fd = image_file.fd;
    struct os_bytes parts[] = {{draft, sizeof *draft}, {zeros, HEADER_PAGE_SIZE - sizeof *draft}};
    bool is_written = os_write_at(fd, parts, COUNT_OF(parts), 0);
    struct image_header *view =
        is_written && wants_mapping && os_mapping_is_safe(fd) ? os_map_file(fd, 0, HEADER_PAGE_SIZE) : NULL;
    struct image_header *copy = is_written && !view ? os_map(HEADER_PAGE_SIZE) : NULL;
    if (!view && !copy) {
        errno = is_written ? ENOMEM : errno;
        capture_file_close(&image_file);
        return false;
    }
    struct clock_pair now;
    timebase_read_pair(&now);
    timebase_calibrate(&now);
    image.header = view ? view : memcpy(copy, draft, sizeof *draft);
    image_file.size = HEADER_PAGE_SIZE;
    state.is_open = true;
    state.is_stopped = false;
    state.maps = view != NULL;
    if (!view)
        note_unmapped();
    return true;
}

bool image_file_open(const struct settings *settings, uint64_t seed, uint32_t flags, struct error *error)
{
    /* Keep the last quarter of the size limit for the running rings' lists of live samples, however many children
     * start. */
    struct manifest *manifest = capture.manifest;
    bool is_nearly_full = settings->ring_size > 0 && manifest->first_pid != os_process_id() &&
                          manifest_is_past(manifest, manifest->max_size / 4 * 3);
    uint64_t of_ring = settings->ring_size ? HEADER_PAGE_SIZE : 0;
    if (!capture.is_shared)
        manifest->ring.bytes_used = 0;
    if (is_nearly_full || !capture_charge(HEADER_PAGE_SIZE, of_ring))
        return error_set(error, "the capture has reached its size limit (SPALL_ALLOC_MAX_SIZE)");
    os_lock_critical(&lock, LOCK_IMAGE_FILE);
    if (!(flags & IMAGE_FORKED))
        timebase.ticks_are_ns = !settings->uses_counter || !(manifest->flags & MANIFEST_COUNTER_TRUSTED);
    image.pid = os_process_id();
    image.stream_count = image.grown_buffers = 0;
    image.parent_serial = flags & IMAGE_FORKED ? image.serial : 0;
    image.serial++;
    static struct image_header draft;
    memset(&draft, 0, sizeof draft);
    image_describe(&draft, settings, seed, flags);
    bool is_started = start_file(&draft, settings->maps_buffers);
    /* Only now, so that a reader finds a file for each image that is counted. */
    if (is_started) {
        image.ordinal = manifest->image_count++;
    } else {
        error_set(error, "cannot write %.500s: %s", capture.path, os_error_text(errno));
        manifest_refund(manifest, HEADER_PAGE_SIZE, of_ring);
    }
    os_unlock_critical(&lock);
    return is_started;
}

void image_file_note_end(enum image_end kind, int exit_status)
{
    os_lock_critical(&lock, LOCK_IMAGE_FILE);
    if (state.is_open) {
        image.header->exit_status = exit_status;
        image.header->end_raw_offset_ns = os_raw_clock_offset_ns();
        timebase_read_pair(&image.header->end);
        image.header->end_kind = kind;
        sync_header();
    }
    os_unlock_critical(&lock);
}

void image_file_close(void)
{
    /* If a fork interrupted another thread, the spare buffers may be half described. */
    if (os_lock_critical(&lock, LOCK_IMAGE_FILE) && spare.size > 0)
        os_unmap(spare.view, spare.size);
    spare.size = 0;
    if (state.is_open) {
        os_detach_view(image_release_header(), HEADER_PAGE_SIZE);
        capture_file_close(&image_file);
        state.is_open = false;
    }
    os_unlock_critical(&lock);
}
