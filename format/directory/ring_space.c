#include "format/directory/ring_space.h"

#include <errno.h>

#include "format/directory/image_files.h"
#include "format/file_names.h"
#include "format/rss_file.h"
#include "os/clock.h"
#include "os/file.h"

/* Set aside for the manifest and the names file. */
enum { SIDE_FILES_SIZE = 16 << 10 };

enum { LEAST_REST_NS = 1000000000, REST_PER_WORK = 200, MOST_PASSES_FOR_RUNNING = 8 };

static struct {
    struct image_files image;
    struct manifest *manifest;
    uint64_t ring_size;
    uint64_t now_ns;
    /* Which images this pass shrinks. Ended ones are ordered by when a sweep first found them ended, since a killed
     * process records no end time. */
    uint64_t due_until_ns;
    uint64_t due_from_events; /* running ones with at least this many bytes of events */
} sweep;

/* The totals after one pass over the directory. */
static struct pass {
    bool has_missed_some;
    uint64_t total_size, counted_size, ended_size;
    uint64_t oldest_ns;   /* of the ended images that could shrink further, or 0 */
    uint64_t most_events; /* likewise, of the running ones */
} pass;

int64_t ring_space_free(const struct manifest *manifest, uint64_t ring_size)
{
    /* A margin, because several processes may use the last free bytes at the same time. */
    uint64_t margin = manifest->image_count > 1 ? ring_size / 8 : 0;
    return (int64_t)(2 * ring_size - SIDE_FILES_SIZE - margin - manifest->ring.bytes_used);
}

/* The size that a busy ring converges to, given the free space. */
static int64_t fair_share(void)
{
    return RING_FILES * ring_space_free(sweep.manifest, sweep.ring_size);
}

static void count(struct image_sizes sizes)
{
    pass.total_size += sizes.total;
    pass.counted_size += sizes.counted;
}

/* An image loses its oldest segments first, so the last moments before a crash are kept longest. One that this sweep
 * has just found ended is not dropped, since that would leave no period that all processes cover. */
static void visit_ended(struct image_files *image)
{
    const struct image_header *header = &image->header;
    image_files_note_ended(image, sweep.now_ns);
    bool is_due = header->found_ended_ns && header->found_ended_ns <= sweep.due_until_ns;
    bool is_newly_ended = header->found_ended_ns == sweep.now_ns;
    if (is_due && header->ring.first < header->ring.last)
        image_files_remove_segment(image);
    else if ((header->found_ended_ns == IMAGE_IS_DROPPED || (is_due && !is_newly_ended)) && image_files_drop(image))
        return;
    struct image_sizes sizes = image_files_measure(image);
    count(sizes);
    pass.ended_size += sizes.counted;
    bool can_shrink = header->found_ended_ns && (!is_newly_ended || header->ring.first < header->ring.last);
    if (can_shrink && (!pass.oldest_ns || header->found_ended_ns < pass.oldest_ns))
        pass.oldest_ns = header->found_ended_ns;
}

/* The free space fluctuates as rings rotate, so only twice the fair share counts as too much. */
static bool is_over_share(uint64_t events)
{
    return events > 0 && (int64_t)events > 2 * fair_share();
}

/* Never leave a process with only a last segment that may be nearly empty. And skip a process that has not mapped its
 * header, since it would overwrite our change. */
static bool can_spare_segment(const struct image_header *header, struct image_sizes sizes)
{
    uint64_t spare = header->ring.last - header->ring.first;
    return !(header->conditions & CONDITION_UNMAPPED) &&
           (spare > 1 || (spare == 1 && sizes.oldest_events > 2 * MAX_THREAD_BUFFER_SIZE));
}

/* A busy process keeps to its share by itself. This is for one that has gone idle with more. */
static void visit_running(struct image_files *image)
{
    struct image_sizes sizes = image_files_measure(image);
    if (sizes.events >= sweep.due_from_events && is_over_share(sizes.events) &&
        can_spare_segment(&image->header, sizes)) {
        if (!image_files_empty_segment(image))
            return;
        sizes = image_files_measure(image);
    }
    count(sizes);
    if (can_spare_segment(&image->header, sizes) && sizes.events > pass.most_events)
        pass.most_events = sizes.events;
}

static bool visit(int folder, const char *name)
{
    struct image_files *image = &sweep.image;
    if (strcmp(name, RSS_FILE) == 0) {
        uint64_t size = os_file_status(folder, name, 0).size;
        count((struct image_sizes){.total = size, .counted = size});
    }
    if (!has_suffix(name, IMAGE_SUFFIX))
        return true;
    image->folder = folder;
    image->name = name;
    image->fd = os_open(folder, name, OS_OPEN_TO_WRITE);
    if (image->fd < 0) {
        pass.has_missed_some |= errno != ENOENT;
        return true;
    }
    enum image_state state = image_files_read(image);
    if (state == IMAGE_INVALID)
        image_files_remove_if_abandoned(image);
    if (!image->header.ring_size)
        count(image_files_measure(image));
    else if (state == IMAGE_ENDED)
        visit_ended(image);
    else
        visit_running(image);
    os_close(image->fd);
    return true;
}

static bool make_pass(int folder, uint64_t due_until_ns, uint64_t due_from_events)
{
    sweep.due_until_ns = due_until_ns;
    sweep.due_from_events = due_from_events;
    pass = (struct pass){0};
    return os_each_entry(folder, visit);
}

/* Corrects a counter by the part of its error that concurrent writes (`uncertainty`) cannot explain. */
static void correct(_Atomic uint64_t *counter, uint64_t counted, uint64_t found, uint64_t uncertainty)
{
    int64_t error = (int64_t)(found - counted);
    if (error > (int64_t)uncertainty)
        *counter += (uint64_t)error - uncertainty;
    else if (-error > (int64_t)uncertainty)
        *counter += (uint64_t)error + uncertainty;
}

/* A process that dies between counting a change and making it leaves the counts wrong. */
static bool recount(int folder)
{
    struct manifest *manifest = sweep.manifest;
    uint64_t moved = manifest->ring.bytes_moved;
    uint64_t total = manifest->bytes_used, counted = manifest->ring.bytes_used;
    if (!make_pass(folder, 0, UINT64_MAX))
        return false;
    if (pass.has_missed_some)
        return true;
    count((struct image_sizes){.total = manifest->copied_bytes, .counted = manifest->copied_bytes});
    moved = manifest->ring.bytes_moved - moved;
    correct(&manifest->ring.bytes_used, counted, pass.counted_size, moved);
    /* Past the size limit, leave the count as it is, so that every process stops. */
    if (!manifest_is_past(manifest, manifest->max_size))
        correct(&manifest->bytes_used, total, pass.total_size + sizeof *manifest, moved);
    return true;
}

/* All ended images together get the share of one running ring. */
static bool ended_take_too_much(void)
{
    return (pass.ended_size > sweep.ring_size / 4 && (int64_t)pass.ended_size > fair_share()) ||
           manifest_is_past(sweep.manifest, sweep.manifest->max_size / 2);
}

static void shrink_ended(int folder)
{
    /* Each segment of an image takes one pass. More repeats mean that its files cannot be changed. */
    for (int repeats = 0; pass.oldest_ns && ended_take_too_much();) {
        repeats = pass.oldest_ns <= sweep.due_until_ns ? repeats + 1 : 0;
        /* Each pass covers an eighth of the age, which keeps the passes few however many images are due. */
        uint64_t age_ns = pass.oldest_ns < sweep.now_ns ? sweep.now_ns - pass.oldest_ns : 0;
        if (repeats > RING_FILES || !make_pass(folder, pass.oldest_ns + age_ns / 8, UINT64_MAX))
            break;
    }
}

/* The largest first, since the space that they free may be enough. */
static void shrink_running(int folder)
{
    for (int passes = 0; passes < MOST_PASSES_FOR_RUNNING && is_over_share(pass.most_events); passes++)
        if (!make_pass(folder, 0, pass.most_events / 2))
            break;
}

static void plan_next_sweep(struct shared_ring *shared)
{
    int64_t least = (int64_t)sweep.ring_size / 32;
    int64_t most = (int64_t)sweep.ring_size / 4;
    int64_t half_room = ring_space_free(sweep.manifest, sweep.ring_size) / 2;
    shared->sweep_at = shared->bytes_used + (uint64_t)(half_room < least ? least : half_room > most ? most : half_room);
    shared->sweep_at_moved = shared->bytes_moved + sweep.ring_size;
    uint64_t rest_ns = REST_PER_WORK * (os_monotonic_ns() - sweep.now_ns);
    shared->sweep_due_ns = sweep.now_ns + (rest_ns > LEAST_REST_NS ? rest_ns : LEAST_REST_NS);
}

bool ring_space_needs_sweep(const struct manifest *manifest)
{
    const struct shared_ring *shared = &manifest->ring;
    return manifest->image_count > 1 &&
           (shared->bytes_used >= shared->sweep_at || shared->bytes_moved >= shared->sweep_at_moved ||
            os_monotonic_ns() >= shared->sweep_due_ns);
}

void ring_space_sweep(struct manifest *manifest, uint64_t ring_size, const char *path)
{
    /* A process that has dropped its privileges may be unable to open it, and leaves the sweep to others. */
    int folder = os_open(OS_WORKING_FOLDER, path, OS_OPEN_FOLDER | OS_OPEN_THROUGH_LINK);
    if (folder < 0)
        return;
    if (os_lock_folder(folder)) {
        sweep.manifest = sweep.image.manifest = manifest;
        sweep.ring_size = ring_size;
        sweep.now_ns = os_monotonic_ns();
        if (recount(folder)) {
            shrink_ended(folder);
            shrink_running(folder);
        }
        plan_next_sweep(&manifest->ring);
        os_unlock_folder(folder);
    }
    os_close(folder);
}
