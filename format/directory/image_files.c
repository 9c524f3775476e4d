#include "format/directory/image_files.h"

#include <stdlib.h>

#include "format/checksum.h"
#include "format/file_names.h"
#include "os/file.h"
#include "os/process.h"

enum image_state image_files_read(struct image_files *image)
{
    struct image_header *header = &image->header;
    bool is_in_use = os_file_is_locked(image->fd, FILE_LOCK_IN_USE);
    if (os_read_at(image->fd, header, sizeof *header, 0) != sizeof *header ||
        preamble_check(&header->preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE) != PREAMBLE_VALID) {
        memset(header, 0, sizeof *header);
        return IMAGE_INVALID;
    }
    /* A process that has not mapped its file loses the file lock whenever the program closes our descriptor. */
    bool mark_is_proof = header->found_ended_ns || !(header->conditions & CONDITION_UNMAPPED);
    return !is_in_use && (mark_is_proof || os_process_has_ended(header->pid)) ? IMAGE_ENDED : IMAGE_RUNNING;
}

static uint64_t size_of(const struct image_files *image, const char *name)
{
    return os_file_status(image->folder, name, 0).size;
}

static uint64_t events_in(const struct image_files *image, int number, uint64_t size)
{
    uint64_t listed = image->header.listed_sizes[number];
    return size > listed ? size - listed : 0;
}

struct image_sizes image_files_measure(const struct image_files *image)
{
    uint64_t own_size = size_of(image, image->name);
    struct image_sizes sizes = {.total = own_size};
    for (int number = 0; number < RING_FILES && image->header.ring_size; number++) {
        uint64_t size = size_of(image, ring_file_name(image->name, number).text);
        sizes.total += size;
        sizes.events += events_in(image, number, size);
        if (number == (int)(image->header.ring.first % RING_FILES))
            sizes.oldest_events = events_in(image, number, size);
    }
    sizes.counted = image->header.ring_size ? own_size + sizes.events : 0;
    return sizes;
}

void image_files_remove_if_abandoned(const struct image_files *image)
{
    uint32_t pid = (uint32_t)strtoul(image->name, NULL, 10);
    if (pid && os_process_has_ended(pid) && !os_file_is_locked(image->fd, FILE_LOCK_IN_USE) &&
        size_of(image, image->name) == 0)
        os_remove_file(image->folder, image->name);
}

static bool write_field(const struct image_files *image, size_t offset, uint64_t value)
{
    return os_write_at(image->fd, &(struct os_bytes){&value, sizeof value}, 1, offset);
}

void image_files_note_ended(struct image_files *image, uint64_t now_ns)
{
    if (!image->header.found_ended_ns && write_field(image, offsetof(struct image_header, found_ended_ns), now_ns))
        image->header.found_ended_ns = now_ns;
}

static bool raise_first_segment(struct image_files *image)
{
    if (!write_field(image, offsetof(struct image_header, ring.first), image->header.ring.first + 1))
        return false;
    image->header.ring.first++;
    return true;
}

static void remove_ring_file(const struct image_files *image, int number)
{
    struct ring_file_name name = ring_file_name(image->name, number);
    uint64_t size = size_of(image, name.text);
    if (os_remove_file(image->folder, name.text) && number < RING_FILES)
        manifest_refund(image->manifest, size, events_in(image, number, size));
}

void image_files_remove_segment(struct image_files *image)
{
    int number = (int)(image->header.ring.first % RING_FILES);
    if (raise_first_segment(image))
        remove_ring_file(image, number);
}

/* The drop is recorded before any file goes, so a reader that finds a file missing also finds the reason. */
static bool announce_drop(const struct image_files *image)
{
    const struct image_header *header = &image->header;
    struct shared_ring *shared = &image->manifest->ring;
    uint64_t end_ns = header->end_kind == END_UNKNOWN ? header->found_ended_ns : header->end.ns;
    if (shared->dropped_until_ns < end_ns)
        shared->dropped_until_ns = end_ns;
    shared->dropped_images++;
    if (write_field(image, offsetof(struct image_header, found_ended_ns), IMAGE_IS_DROPPED))
        return true;
    shared->dropped_images--;
    return false;
}

/* The .image file goes last: once its name is free, a new image with the same pid may create the ring files again. */
bool image_files_drop(const struct image_files *image)
{
    if (image->header.found_ended_ns != IMAGE_IS_DROPPED && !announce_drop(image))
        return false;
    for (int number = 0; number <= RING_SPARE_FILE; number++)
        remove_ring_file(image, number);
    os_remove_file(image->folder, leaks_file_name(image->name).text);
    uint64_t size = size_of(image, image->name);
    if (os_remove_file(image->folder, image->name))
        manifest_refund(image->manifest, size, size);
    return true;
}

static int open_segment(const struct image_files *image, uint64_t segment)
{
    return os_open(image->folder, ring_file_name(image->name, (int)(segment % RING_FILES)).text, OS_OPEN_TO_WRITE);
}

/* Removing the file would free nothing, since the process keeps it open. A reader locks the file and then reads the
 * header, and we do the reverse, so at least one of us sees the other. */
static bool empty_first_segment(struct image_files *image)
{
    int number = (int)(image->header.ring.first % RING_FILES);
    uint64_t size = size_of(image, ring_file_name(image->name, number).text);
    int fd = open_segment(image, image->header.ring.first);
    if (fd < 0)
        return false;
    bool is_emptied = !os_file_is_locked(fd, FILE_LOCK_BEING_READ) && raise_first_segment(image) &&
                      !os_file_is_locked(fd, FILE_LOCK_BEING_READ) && os_empty_file(fd);
    if (is_emptied)
        manifest_refund(image->manifest, size, events_in(image, number, size));
    os_close(fd);
    return is_emptied;
}

/* The running process takes the same lock on its last segment before it starts the next, so the two cannot overlap. */
bool image_files_empty_segment(struct image_files *image)
{
    const struct ring_state *ring = &image->header.ring;
    uint64_t first = ring->first, last = ring->last;
    int fd = open_segment(image, last);
    if (fd < 0)
        return false;
    bool is_emptied = os_file_lock(fd, FILE_LOCK_RESERVED) && image_files_read(image) == IMAGE_RUNNING &&
                      ring->first == first && ring->last == last && first < last && empty_first_segment(image);
    os_file_unlock(fd, FILE_LOCK_RESERVED);
    os_close(fd);
    return is_emptied;
}
