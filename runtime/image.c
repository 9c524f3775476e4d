#include "runtime/image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/checksum.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/capture.h"
#include "runtime/message.h"
#include "runtime/phase.h"

struct image_facts image;

static struct os_lock lock;
static struct {
    int fd;
    struct os_file_id id;
    uint64_t size;
    bool is_open, is_stopped, maps;
} file;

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

static int open_file(int flags)
{
    static char path[PATH_MAX + sizeof image.name];
    snprintf(path, sizeof path, "%s/%s", capture.path, image.name);
    int fd = open(path, flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd < 0 ? fd : os_move_descriptor_away(fd);
}

/* The program may have closed our descriptor, or put a file of its own on its number. */
static int borrow_descriptor(void)
{
    if (os_file_is(file.fd, &file.id))
        return file.fd;
    int fd = open_file(0);
    if (fd >= 0 && !os_file_is(fd, &file.id)) {
        close(fd);
        errno = ESTALE;
        return -1;
    }
    /* A vfork child shares our memory but has descriptors of its own, which close when it execs. */
    if (fd >= 0 && (uint32_t)getpid() == image.pid) {
        os_mark_in_use(fd);
        file.fd = fd;
    }
    return fd;
}

static void write_in_place(const void *data, size_t size, uint64_t offset)
{
    int fd = borrow_descriptor();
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

/* Writes `parts`, which add up to `size`, at `offset`. Returns the descriptor that it used, or -1. */
static int extend(uint32_t serial, struct iovec *parts, int count, uint64_t offset, uint64_t size)
{
    if (!file.is_open || file.is_stopped || serial != image.serial)
        return -1;
    if (!capture_charge(offset + size - file.size)) {
        stop(STOP_SIZE_CAP, 0);
        return -1;
    }
    int fd = borrow_descriptor();
    if (fd < 0 || !os_write_at(fd, parts, count, offset)) {
        stop(fd < 0 ? STOP_FILE_LOST : STOP_WRITE_FAILED, errno);
        return -1;
    }
    header->committed_size = file.size = offset + size;
    sync_header();
    return fd;
}

bool image_append(uint32_t serial, struct block_header *block, const void *payload, size_t length)
{
    static const char padding[BLOCK_ALIGNMENT];
    block_seal(block, payload, length);
    struct iovec parts[] = {
        {block, sizeof *block}, {(void *)payload, length}, {(void *)padding, block->size - sizeof *block - length}};
    os_lock_quietly(&lock);
    bool is_written = extend(serial, parts, COUNT_OF(parts), file.size, block->size) >= 0;
    os_unlock_quietly(&lock);
    return is_written;
}

static void note_unmapped(void)
{
    if (!(atomic_fetch_or(&header->conditions, CONDITION_UNMAPPED) & CONDITION_UNMAPPED))
        sync_header();
}

bool image_add_slot(uint32_t serial, uint32_t size, struct slot *slot)
{
    struct block_header *memory = os_map(size);
    if (memory)
        *memory =
            (struct block_header){.magic = BLOCK_MAGIC, .kind = BLOCK_SLOT, .size = size, .header_checksum = ~size};
    os_lock_quietly(&lock);
    /* Writing the zeros takes the disk space now, when failing is an error and not a SIGBUS. */
    uint64_t offset = (file.size + CPU_PAGE_SIZE - 1) / CPU_PAGE_SIZE * CPU_PAGE_SIZE;
    int fd = memory ? extend(serial, &(struct iovec){memory, size}, 1, offset, size) : -1;
    struct block_header *view = fd >= 0 && file.maps ? os_map_file(fd, offset, size) : NULL;
    if (fd >= 0 && !view)
        note_unmapped();
    os_unlock_quietly(&lock);
    if (fd < 0 || view)
        os_unmap(memory, size);
    if (fd >= 0)
        *slot = (struct slot){view ? view : memory, offset, size, view != NULL};
    return fd >= 0;
}

void image_sync_slot(uint32_t serial, const struct slot *slot)
{
    if (slot->is_view)
        return;
    os_lock_quietly(&lock);
    if (file.is_open && serial == image.serial && slot->offset) {
        /* The owner may be adding records, so the length is read before the bytes that it covers. */
        struct block_header snapshot = *slot->header;
        write_in_place(block_payload(slot->header), snapshot.length, slot->offset + sizeof snapshot);
        write_in_place(&snapshot, sizeof snapshot, slot->offset);
    }
    os_unlock_quietly(&lock);
}

static int create_file(void)
{
    for (unsigned turn = 0;; turn++) {
        snprintf(image.name, sizeof image.name, "%u-%u" IMAGE_SUFFIX, (unsigned)image.pid, turn);
        int fd = open_file(O_CREAT | O_EXCL);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
}

static void describe(struct image_header *page, const struct settings *settings, uint64_t seed, uint32_t flags)
{
    image_read_clock(&page->start);
    page->start_raw_offset_ns = os_raw_clock_offset_ns();
    page->rate = settings->rate;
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
    file.fd = create_file();
    if (file.fd < 0)
        return false;
    os_mark_in_use(file.fd);
    if (!os_file_identify(file.fd, &file.id) || !os_write_at(file.fd, &(struct iovec){page, HEADER_PAGE_SIZE}, 1, 0)) {
        int cause = errno;
        close(file.fd);
        errno = cause;
        return false;
    }
    struct image_header *view =
        wants_mapping && os_mapping_is_safe(file.fd) ? os_map_file(file.fd, 0, HEADER_PAGE_SIZE) : NULL;
    header = view ? view : page;
    file.size = HEADER_PAGE_SIZE;
    file.is_open = true;
    file.is_stopped = false;
    file.maps = view != NULL;
    if (view)
        os_unmap(page, HEADER_PAGE_SIZE);
    else
        note_unmapped();
    return true;
}

bool image_open(const struct settings *settings, uint64_t seed, uint32_t flags, struct problem *problem)
{
    if (!capture_charge(HEADER_PAGE_SIZE))
        return problem_set(problem, "the capture has reached its size limit (SPALL_ALLOC_MAX_SIZE)");
    struct image_header *page = os_map(HEADER_PAGE_SIZE);
    if (!page)
        return problem_set(problem, "out of memory");
    os_lock_quietly(&lock);
    if (!(flags & IMAGE_FORKED))
        image.ticks_are_ns = !settings->uses_counter || !os_counter_is_trusted();
    image.pid = (uint32_t)getpid();
    image.ordinal = capture.manifest->image_count++;
    image.stream_count = 0;
    image.serial++;
    describe(page, settings, seed, flags);
    bool is_started = start_file(page, settings->maps_slots);
    if (!is_started) {
        problem_set(problem, "cannot write %.500s: %s", capture.path, os_error_text(errno));
        os_unmap(page, HEADER_PAGE_SIZE);
    }
    os_unlock_quietly(&lock);
    return is_started;
}

void image_note_end(enum image_end kind, int exit_status)
{
    os_lock_quietly(&lock);
    if (file.is_open) {
        header->exit_status = exit_status;
        header->end_raw_offset_ns = os_raw_clock_offset_ns();
        image_read_clock(&header->end);
        header->end_kind = kind;
        sync_header();
    }
    os_unlock_quietly(&lock);
}

void image_close(void)
{
    os_lock_quietly(&lock);
    if (file.is_open) {
        os_detach_view(atomic_exchange(&header, &early_header), HEADER_PAGE_SIZE);
        if (os_file_is(file.fd, &file.id))
            close(file.fd);
        file.is_open = false;
    }
    os_unlock_quietly(&lock);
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
