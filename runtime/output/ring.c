#include "runtime/output/ring.h"

#include <errno.h>
#include <stdio.h>

#include "format/directory/ring_space.h"
#include "format/file_names.h"
#include "format/record_writer.h"
#include "os/fork_page.h"
#include "os/lock.h"
#include "os/memory.h"
#include "runtime/output/capture.h"
#include "runtime/output/image_file.h"
#include "runtime/output/timebase.h"

enum { CUT_BLOCK_SIZE = sizeof(struct block_header) + sizeof(struct cut_note) };

static struct os_lock lock;
/* Held while we have descriptors that a forked child would not know to close. */
static struct os_lock descriptors_lock;
static struct {
    uint32_t serial; /* 0 while there is no ring */
    int file_count;
    struct capture_file files[RING_FILES];
    uint64_t listed_sizes[RING_FILES]; /* of the list of live samples that each starts with */
    uint64_t first, last;
} ring;
static live_sample_lister *_Atomic listers[LIVE_TABLES];

static struct {
    struct capture_file *file;
    size_t length;
    struct record_state encoder;
    void *_Atomic payload; /* of MAX_THREAD_BUFFER_SIZE */
} listing;

static void reclaim(void)
{
    if (!capture.is_shared || !ring_space_needs_sweep(capture.manifest) || !image_is_own())
        return;
    os_lock(&descriptors_lock, LOCK_RING_DESCRIPTORS);
    if (!os_fork_page.forks_under_way)
        ring_space_sweep(capture.manifest, image.ring_size, capture.path);
    os_unlock(&descriptors_lock);
}

/* The lock is not held across the fork, because another fork handler may wait for a thread that needs it. */
void ring_before_fork(void)
{
    os_lock(&descriptors_lock, LOCK_RING_DESCRIPTORS);
    os_unlock(&descriptors_lock);
}

/* All the files are created now, since the program may drop its privileges later. */
bool ring_open(struct error *error)
{
    if (!image.ring_size)
        return true;
    if (!os_map_once(&listing.payload, MAX_THREAD_BUFFER_SIZE))
        return error_set(error, "out of memory");
    os_lock_critical(&lock, LOCK_RING);
    reclaim();
    for (ring.file_count = 0; ring.file_count < RING_FILES; ring.file_count++) {
        snprintf(ring.files[ring.file_count].name, CAPTURE_FILE_NAME_SIZE, "%s",
                 ring_file_name(image_file.name, ring.file_count).text);
        ring.listed_sizes[ring.file_count] = 0;
        if (!capture_file_create(&ring.files[ring.file_count]))
            break;
    }
    bool is_open = ring.file_count == RING_FILES ||
                   error_set(error, "cannot write %.500s: %s", capture.path, os_error_text(errno));
    ring.serial = is_open ? image.serial : 0;
    ring.first = ring.last = 0;
    os_unlock_critical(&lock);
    return is_open;
}

void ring_close(void)
{
    os_lock_critical(&lock, LOCK_RING);
    while (ring.file_count > 0)
        capture_file_close(&ring.files[--ring.file_count]);
    ring.serial = 0;
    os_unlock_critical(&lock);
}

void ring_set_lister(enum live_table table, live_sample_lister *list)
{
    if (!LOAD_RELAXED(listers[table]))
        listers[table] = list;
}

/* A larger thread buffer also raises the minimum size of each segment. */
bool ring_can_spare(uint64_t bytes)
{
    os_lock_critical(&lock, LOCK_RING);
    bool can = !image.ring_size ||
               (image_file.size + bytes <= image.ring_size / 4 &&
                (int64_t)bytes <= ring_space_free(capture.manifest, image.ring_size) / 4 / (1 + RING_FILES));
    os_unlock_critical(&lock);
    return can;
}

static uint64_t events_in(uint64_t segment)
{
    return ring.files[segment % RING_FILES].size - ring.listed_sizes[segment % RING_FILES];
}

/* Catches up with segments that another process's sweep has emptied. That process gave their bytes back to the
 * budget. */
static void notice_emptied_segments(void)
{
    for (; ring.first < image_first_segment() && ring.first < ring.last; ring.first++)
        ring.files[ring.first % RING_FILES].size = ring.listed_sizes[ring.first % RING_FILES] = 0;
}

/* A ring's three segments aim at three quarters of its current size plus the free budget. For a single process, two
 * full segments then equal --ring's size; several busy processes converge to equal shares. The minimum keeps some
 * history when there are very many threads, and bounds the time that goes into listing live samples. */
static uint64_t segment_capacity(void)
{
    int64_t room = ring_space_free(capture.manifest, image.ring_size);
    int64_t aim = (room + (int64_t)(events_in(0) + events_in(1) + events_in(2))) / (RING_FILES + 1);
    int64_t most = room + (int64_t)events_in(ring.last);
    int64_t share = aim < most ? aim : most;
    uint64_t undroppable = image_file.size < image.ring_size ? image_file.size : image.ring_size;
    uint64_t listed = ring.listed_sizes[ring.last % RING_FILES];
    uint64_t least = (listed > undroppable ? listed : undroppable) / 4;
    return share > (int64_t)least ? (uint64_t)share : least;
}

static void write_listed(void)
{
    if (listing.length)
        image_file_append_to(listing.file, ring.serial, &(struct block_header){.kind = BLOCK_LIVE}, listing.payload,
                             listing.length);
    int number = (int)(listing.file - ring.files);
    image_file_note_listed(number, ring.listed_sizes[number] = listing.file->size);
    listing.length = 0;
    record_state_reset(&listing.encoder, 0);
}

static void list_sample(const struct sample_origin *origin, const struct sample_record *sample)
{
    if (listing.length + RECORD_ROOM + record_sample_room(sample) > MAX_THREAD_BUFFER_SIZE)
        write_listed();
    uint8_t *payload = listing.payload;
    uint8_t *out = record_put_origin(payload + listing.length, &listing.encoder, *origin);
    listing.length = (size_t)(record_put_sample(out, &listing.encoder, 0, sample) - payload);
}

/* Replacing the file lets readers finish the old one, but needs a new descriptor. A vfork child cannot pass that to its
 * parent, and the child of a concurrent fork would inherit it. In those cases the file is truncated if nobody is
 * reading it; otherwise the rotation waits for a later write. */
static bool clear_file(uint64_t segment, bool is_overdue)
{
    struct capture_file *file = &ring.files[segment % RING_FILES];
    os_lock(&descriptors_lock, LOCK_RING_DESCRIPTORS);
    bool is_forking = os_fork_page.forks_under_way;
    bool can_replace = image_is_own() && (!is_forking || is_overdue);
    bool empties =
        (is_forking || !can_replace) && !os_file_is_locked(capture_file_descriptor(file), FILE_LOCK_BEING_READ);
    bool is_cleared = false;
    if (empties || can_replace) {
        manifest_refund(capture.manifest, file->size, events_in(segment));
        is_cleared = empties ? capture_file_empty(file)
                             : capture_file_renew(file, ring_file_name(image_file.name, RING_SPARE_FILE).text);
        if (!is_cleared)
            image_file_fail();
    }
    os_unlock(&descriptors_lock);
    return is_cleared;
}

/* No chunk is written meanwhile, so every event from `begin_ticks` on goes to the new segment or a later one. If the
 * samples cannot be listed now, the old segment goes on until the next chunk. */
static void start_segment(bool is_overdue)
{
    uint64_t next = ring.last + 1;
    struct capture_file *file = listing.file = &ring.files[next % RING_FILES];
    notice_emptied_segments();
    if (next - ring.first >= RING_FILES)
        ring.first++;
    image_file_note_ring(ring.first, ring.last);
    if (!clear_file(next, is_overdue))
        return;
    struct cut_note cut = {.begin_ticks = timebase_ticks()};
    listing.length = 0;
    write_listed();
    for (int table = 0; table < LIVE_TABLES; table++) {
        live_sample_lister *list = listers[table];
        if (list && !list(list_sample))
            return;
    }
    write_listed();
    timebase_read_pair(&cut.end);
    if (!image_file_append_to(file, ring.serial, &(struct block_header){.kind = BLOCK_CUT}, &cut, sizeof cut))
        return;
    image_file_note_ring(ring.first, ring.last = next);
}

/* The file lock keeps other processes from emptying a segment meanwhile. If one is doing so, rotate later. */
static void rotate(bool is_overdue)
{
    struct capture_file *current = &ring.files[ring.last % RING_FILES];
    if (capture.is_shared && !os_file_lock(capture_file_descriptor(current), FILE_LOCK_RESERVED) && errno == EAGAIN)
        return;
    start_segment(is_overdue);
    if (capture.is_shared)
        os_file_unlock(capture_file_descriptor(current), FILE_LOCK_RESERVED);
}

bool ring_append(uint32_t serial, struct block_header *block, const void *payload, size_t length)
{
    if (!image.ring_size)
        return image_file_append(serial, block, payload, length);
    os_lock_critical(&lock, LOCK_RING);
    if (serial == ring.serial) {
        reclaim();
        notice_emptied_segments();
        uint64_t used = events_in(ring.last);
        uint64_t capacity = segment_capacity();
        if (used > CUT_BLOCK_SIZE && used + sizeof *block + length > capacity)
            rotate(used > capacity + image.ring_size / 8);
    }
    bool is_written = serial == ring.serial &&
                      image_file_append_to(&ring.files[ring.last % RING_FILES], serial, block, payload, length);
    os_unlock_critical(&lock);
    return is_written;
}
