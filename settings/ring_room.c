#include "settings/ring_room.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "format/checksum.h"
#include "format/ring_files.h"
#include "os/clock.h"
#include "os/file.h"
#include "settings/output_name.h"

/* What the manifest and the saved names may take. */
enum { SIDE_FILES_SIZE = 16 << 10 };

enum { LEAST_REST_NS = 1000000000, REST_PER_WORK = 200 };

static struct {
    struct manifest *manifest;
    uint64_t ring_size;
    uint64_t now_ns;
    /* Of one pass over the folder. Images go by when they were found ended, since a killed one tells no time. */
    uint64_t due_until_ns;
    uint64_t oldest_ns;  /* of those that could shrink further, or 0 */
    uint64_t ended_size; /* of them all, lists of live samples aside */
    struct image_header header;
} sweep;

int64_t ring_room(const struct manifest *manifest, uint64_t ring_size)
{
    /* Several processes may take the last of it at once. */
    uint64_t margin = manifest->image_count > 1 ? ring_size / 8 : 0;
    return (int64_t)(2 * ring_size - SIDE_FILES_SIZE - margin - manifest->ring.bytes_used);
}

static uint64_t size_of(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? (uint64_t)status.st_size : 0;
}

static uint64_t listed_part(uint64_t size, int number)
{
    return sweep.header.listed_sizes[number] < size ? sweep.header.listed_sizes[number] : size;
}

static void remove_ring_file(int folder, const char *image_name, int number)
{
    struct ring_file_name name = ring_file_name(image_name, number);
    uint64_t size = size_of(folder, name.text);
    if (unlinkat(folder, name.text, 0) == 0 && number < RING_FILES)
        manifest_refund(sweep.manifest, size, size - listed_part(size, number));
}

static bool write_field(int fd, size_t offset, uint64_t value)
{
    return os_write_at(fd, &(struct iovec){&value, sizeof value}, 1, offset);
}

static void drop_first_segment(int folder, const char *name, int fd)
{
    uint64_t first = sweep.header.ring.first;
    if (write_field(fd, offsetof(struct image_header, ring.first), first + 1)) {
        sweep.header.ring.first = first + 1;
        remove_ring_file(folder, name, (int)(first % RING_FILES));
    }
}

/* In this order, a reader never misses a file without finding the reason. */
static bool announce_drop(int fd)
{
    struct shared_ring *shared = &sweep.manifest->ring;
    uint64_t end_ns = sweep.header.end_kind == END_UNKNOWN ? sweep.header.found_ended_ns : sweep.header.end.ns;
    if (shared->dropped_until_ns < end_ns)
        shared->dropped_until_ns = end_ns;
    shared->dropped_images++;
    if (write_field(fd, offsetof(struct image_header, found_ended_ns), IMAGE_IS_DROPPED))
        return true;
    shared->dropped_images--;
    return false;
}

/* The image's own file goes last, since whoever takes its name makes the others anew. */
static void remove_image(int folder, const char *name)
{
    for (int number = 0; number <= RING_SPARE_FILE; number++)
        remove_ring_file(folder, name, number);
    uint64_t size = size_of(folder, name);
    if (unlinkat(folder, name, 0) == 0)
        manifest_refund(sweep.manifest, size, size);
}

static uint64_t counted_size(int folder, const char *name)
{
    uint64_t total = size_of(folder, name);
    for (int number = 0; number < RING_FILES; number++) {
        uint64_t size = size_of(folder, ring_file_name(name, number).text);
        total += size - listed_part(size, number);
    }
    return total;
}

static bool read_if_ended(int fd)
{
    const struct image_header *header = &sweep.header;
    if (os_is_marked(fd, MARK_IN_USE) || os_read_at(fd, &sweep.header, sizeof *header, 0) != sizeof *header ||
        preamble_check(&header->preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE) != PREAMBLE_SOUND || !header->ring_size)
        return false;
    /* With no view of the file, its mark is gone while the program has closed our descriptor. */
    return header->found_ended_ns || !(header->conditions & CONDITION_UNMAPPED) ||
           (kill((pid_t)header->pid, 0) != 0 && errno == ESRCH);
}

/* An image loses its older segments first, so the last moments of one that crashed are kept the longest. One that has
 * only now been found ended stays, since dropping it would leave no stretch of time that is whole. */
static bool shrink_if_due(int folder, const char *name, int fd)
{
    struct image_header *header = &sweep.header;
    bool is_due = header->found_ended_ns <= sweep.due_until_ns;
    if (is_due && header->ring.first < header->ring.last) {
        drop_first_segment(folder, name, fd);
    } else if (header->found_ended_ns == IMAGE_IS_DROPPED ||
               (is_due && header->found_ended_ns != sweep.now_ns && announce_drop(fd))) {
        remove_image(folder, name);
        return false;
    }
    return true;
}

static void visit_ended(int folder, const char *name, int fd)
{
    struct image_header *header = &sweep.header;
    if (!header->found_ended_ns && write_field(fd, offsetof(struct image_header, found_ended_ns), sweep.now_ns))
        header->found_ended_ns = sweep.now_ns;
    if (!header->found_ended_ns || !shrink_if_due(folder, name, fd))
        return;
    sweep.ended_size += counted_size(folder, name);
    bool can_shrink = header->found_ended_ns != sweep.now_ns || header->ring.first < header->ring.last;
    if (can_shrink && (!sweep.oldest_ns || header->found_ended_ns < sweep.oldest_ns))
        sweep.oldest_ns = header->found_ended_ns;
}

static bool visit(int folder, const char *name)
{
    int fd = has_suffix(name, IMAGE_SUFFIX) ? openat(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return true;
    if (read_if_ended(fd))
        visit_ended(folder, name, fd);
    close(fd);
    return true;
}

/* Together, the ended images are allowed what one running ring is: three times the room that is left. */
static bool ended_take_too_much(void)
{
    const struct manifest *manifest = sweep.manifest;
    int64_t allowed = RING_FILES * ring_room(manifest, sweep.ring_size);
    return (sweep.ended_size > sweep.ring_size / 4 && (int64_t)sweep.ended_size > allowed) ||
           manifest->bytes_used > manifest->max_size / 2;
}

static void run_sweep(int folder)
{
    sweep.now_ns = os_monotonic_ns();
    sweep.due_until_ns = 0;
    /* The same image is the oldest once for each of its segments, or for ever if its files cannot be changed. */
    for (int repeats = 0; repeats <= RING_FILES;) {
        sweep.oldest_ns = sweep.ended_size = 0;
        if (!os_each_entry(folder, visit) || !sweep.oldest_ns || !ended_take_too_much())
            break;
        repeats = sweep.oldest_ns <= sweep.due_until_ns ? repeats + 1 : 0;
        /* An eighth of the time at once, so that there are few passes however many images are due. */
        sweep.due_until_ns =
            sweep.oldest_ns + (sweep.oldest_ns < sweep.now_ns ? sweep.now_ns - sweep.oldest_ns : 0) / 8;
    }
}

static void plan_next_sweep(struct shared_ring *shared)
{
    int64_t least = (int64_t)sweep.ring_size / 32;
    int64_t most = (int64_t)sweep.ring_size / 4;
    int64_t half_room = ring_room(sweep.manifest, sweep.ring_size) / 2;
    shared->sweep_at = shared->bytes_used + (uint64_t)(half_room < least ? least : half_room > most ? most : half_room);
    uint64_t rest_ns = REST_PER_WORK * (os_monotonic_ns() - sweep.now_ns);
    shared->sweep_due_ns = sweep.now_ns + (rest_ns > LEAST_REST_NS ? rest_ns : LEAST_REST_NS);
}

void ring_room_reclaim(struct manifest *manifest, uint64_t ring_size, const char *path)
{
    struct shared_ring *shared = &manifest->ring;
    if (manifest->image_count < 2 ||
        (shared->bytes_used < shared->sweep_at && os_monotonic_ns() < shared->sweep_due_ns))
        return;
    /* A process that has given up the right to do this leaves it to the others. */
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    if (flock(folder, LOCK_EX | LOCK_NB) == 0) {
        sweep.manifest = manifest;
        sweep.ring_size = ring_size;
        run_sweep(folder);
        plan_next_sweep(shared);
        /* Closing would not be enough, if another thread has forked meanwhile. */
        flock(folder, LOCK_UN);
    }
    close(folder);
}
