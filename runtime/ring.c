#include "runtime/ring.h"

#include <errno.h>
#include <stdio.h>

#include "format/record_writer.h"
#include "os/lock.h"
#include "runtime/capture.h"
#include "runtime/image.h"

/* What the manifest and the saved names may take of twice the ring's size. */
enum { SIDE_FILES_SIZE = 16 << 10 };

static struct os_lock lock;
static struct {
    uint32_t serial; /* 0 while there is no ring */
    int file_count;
    struct kept_file files[RING_FILES];
    uint64_t last;
    uint64_t live_size; /* of the list that the last segment starts with */
} ring;
static bool (*_Atomic lister)(live_sample_visitor *visit);

static struct {
    struct kept_file *file;
    size_t length;
    struct record_state coder;
    uint8_t payload[MAX_SLOT_SIZE];
} listing;

static void name_file(char name[KEPT_NAME_SIZE], int number)
{
    int stem = (int)(strlen(image.file.name) - strlen(IMAGE_SUFFIX));
    snprintf(name, KEPT_NAME_SIZE, "%.*s-%d" RING_SUFFIX, stem, image.file.name, number);
}

/* All are made now, since the program may give up the right to make files. */
bool ring_open(struct problem *problem)
{
    if (!image.ring_size)
        return true;
    os_lock_quietly(&lock);
    for (ring.file_count = 0; ring.file_count < RING_FILES; ring.file_count++) {
        name_file(ring.files[ring.file_count].name, ring.file_count);
        if (!kept_file_create(&ring.files[ring.file_count]))
            break;
    }
    bool is_open = ring.file_count == RING_FILES ||
                   problem_set(problem, "cannot write %.500s: %s", capture.path, os_error_text(errno));
    ring.serial = is_open ? image.serial : 0;
    ring.last = ring.live_size = 0;
    os_unlock_quietly(&lock);
    return is_open;
}

void ring_close(void)
{
    os_lock_quietly(&lock);
    while (ring.file_count > 0)
        kept_file_close(&ring.files[--ring.file_count]);
    ring.serial = 0;
    os_unlock_quietly(&lock);
}

void ring_set_lister(bool (*list)(live_sample_visitor *visit))
{
    if (!LOAD_RELAXED(lister))
        lister = list;
}

bool ring_can_spare(uint64_t bytes)
{
    os_lock_quietly(&lock);
    bool can = !image.ring_size || image.file.size + bytes <= image.ring_size / 4;
    os_unlock_quietly(&lock);
    return can;
}

/* Two full segments are the ring's size. They shrink to keep all the files within twice that, but only to half:
 * very many threads must not leave no history. Listing many live samples for few events would be all that we did. */
static uint64_t segment_capacity(void)
{
    uint64_t taken = image.file.size + SIDE_FILES_SIZE;
    uint64_t share = taken < 2 * image.ring_size ? (2 * image.ring_size - taken) / RING_FILES : 0;
    uint64_t least = (ring.live_size > image.ring_size ? ring.live_size : image.ring_size) / 4;
    uint64_t capacity = share < image.ring_size / 2 ? share : image.ring_size / 2;
    return capacity > least ? capacity : least;
}

static void write_listed(void)
{
    if (listing.length)
        image_append_to(listing.file, ring.serial, &(struct block_header){.kind = BLOCK_LIVE}, listing.payload,
                        listing.length);
    listing.length = 0;
    record_state_reset(&listing.coder, 0);
}

static void list_sample(const struct sample_origin *origin, const struct sample_record *sample)
{
    if (listing.length + RECORD_ROOM + record_sample_room(sample) > sizeof listing.payload)
        write_listed();
    uint8_t *out = record_put_origin(listing.payload + listing.length, &listing.coder, *origin);
    listing.length = (size_t)(record_put_sample(out, &listing.coder, 0, sample) - listing.payload);
}

/* No chunk is written meanwhile, so every event from `begin_ticks` on goes to the new segment or a later one. If the
 * samples cannot be listed now, the old segment goes on until the next chunk. */
static void start_segment(void)
{
    uint64_t next = ring.last + 1;
    uint64_t first = next < RING_FILES ? 0 : next + 1 - RING_FILES;
    struct kept_file *file = listing.file = &ring.files[next % RING_FILES];
    char spare_name[KEPT_NAME_SIZE];
    name_file(spare_name, RING_FILES);
    image_note_ring(first, ring.last);
    capture_refund(file->size);
    if (!kept_file_renew(file, spare_name)) {
        image_give_up();
        return;
    }
    struct cut_note cut = {.begin_ticks = image_ticks()};
    listing.length = 0;
    write_listed();
    bool (*list)(live_sample_visitor *) = lister;
    if (list && !list(list_sample))
        return;
    write_listed();
    image_read_clock(&cut.end);
    if (!image_append_to(file, ring.serial, &(struct block_header){.kind = BLOCK_CUT}, &cut, sizeof cut))
        return;
    ring.live_size = file->size;
    image_note_ring(first, ring.last = next);
}

bool ring_append(uint32_t serial, struct block_header *block, const void *payload, size_t length)
{
    if (!image.ring_size)
        return image_append(serial, block, payload, length);
    os_lock_quietly(&lock);
    uint64_t used = ring.files[ring.last % RING_FILES].size - ring.live_size;
    if (serial == ring.serial && used > 0 && used + sizeof *block + length > segment_capacity())
        start_segment();
    bool is_written =
        serial == ring.serial && image_append_to(&ring.files[ring.last % RING_FILES], serial, block, payload, length);
    os_unlock_quietly(&lock);
    return is_written;
}
