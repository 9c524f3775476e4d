#include "tool/cli/recording/rss_watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "format/file_names.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/linux/file_times.h"
#include "os/resident.h"
#include "tool/cli/recording/linux/outside_process.h"
#include "tool/cli/recording/rss_log.h"

enum { MIN_REST_NS = 90000000, REST_PER_WORK = 200, LATE_NS = 500000000 };

struct watched_image {
    int image_fd, resident_fd;
    bool was_read; /* in the last round */
    struct rss_series series;
};

struct rss_watch {
    DIR *listing;
    int manifest_fd;
    uint64_t max_size;
    struct rss_log log;
    GArray *images;
    GHashTable *seen;        /* the name of each image that needs no further look, and the last scan that found it */
    unsigned scan_number;    /* from 1 */
    uint64_t scanned_ns[2];  /* the directory's time of modification at the last two scans */
    bool has_starting_image; /* whose header was not written yet */
    uint64_t scan_due_ns, round_due_ns;
};

struct rss_watch *rss_watch_new(const struct capture_directory *directory, struct manifest *shared,
                                const struct settings *settings)
{
    DIR *listing = opendir(directory->capture);
    if (!listing)
        return NULL;
    /* Each process takes two descriptors. The program has been forked already, and keeps its own limit. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    struct rss_watch *watch = g_new0(struct rss_watch, 1);
    *watch = (struct rss_watch){listing,
                                directory->manifest_fd,
                                settings->max_size,
                                rss_log_new(dirfd(listing), shared, settings),
                                g_array_new(FALSE, FALSE, sizeof(struct watched_image)),
                                .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    watch->scan_due_ns = os_monotonic_ns() + MIN_REST_NS;
    return watch;
}

static void forget(struct rss_watch *watch, guint index)
{
    const struct watched_image *image = &g_array_index(watch->images, struct watched_image, index);
    close(image->image_fd);
    close(image->resident_fd);
    g_array_remove_index_fast(watch->images, index);
}

void rss_watch_free(struct rss_watch *watch)
{
    if (!watch)
        return;
    while (watch->images->len > 0)
        forget(watch, 0);
    g_array_unref(watch->images);
    g_hash_table_unref(watch->seen);
    rss_log_close(&watch->log);
    closedir(watch->listing);
    g_free(watch);
}

/* False if the image is still being created, and needs another look. */
static bool consider(struct rss_watch *watch, const char *name, GArray **namespaces)
{
    int fd = openat(dirfd(watch->listing), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return true;
    /* The lock is taken before the header is written, so an image with a header and no lock has ended. */
    struct image_header header;
    bool has_header = os_read_at(fd, &header, sizeof header, 0) == sizeof header;
    bool is_wanted = has_header && !(header.flags & IMAGE_NO_GAUGES) && os_file_is_locked(fd, FILE_LOCK_IN_USE) &&
                     preamble_check(&header.preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE) == PREAMBLE_VALID;
    struct watched_image image = {fd, is_wanted ? outside_process_open(fd, &header, namespaces) : -1, false, {{0}, 0}};
    if (image.resident_fd < 0) {
        close(fd);
        return has_header;
    }
    image.series.record = (struct rss_record){.image_start_ns = header.start.ns, .pid = header.pid};
    g_array_append_val(watch->images, image);
    return true;
}

static gboolean is_from_other_scan(void *name, void *scan_number, void *latest)
{
    (void)name;
    return scan_number != latest;
}

/* Time stamps are coarse, so a file made just after a scan may not change the directory's. Hence a second scan. */
static bool needs_scan(struct rss_watch *watch)
{
    struct stat status;
    if (fstat(dirfd(watch->listing), &status) != 0 ||
        (file_modified_ns(&status) == watch->scanned_ns[1] && !watch->has_starting_image))
        return false;
    watch->scanned_ns[1] = watch->scanned_ns[0];
    watch->scanned_ns[0] = file_modified_ns(&status);
    return true;
}

static void find_new_images(struct rss_watch *watch)
{
    if (!needs_scan(watch))
        return;
    g_autoptr(GArray) namespaces = NULL;
    void *number = GUINT_TO_POINTER(++watch->scan_number);
    watch->has_starting_image = false;
    rewinddir(watch->listing);
    for (const struct dirent *entry; (entry = readdir(watch->listing));) {
        if (!has_suffix(entry->d_name, IMAGE_SUFFIX))
            continue;
        if (g_hash_table_contains(watch->seen, entry->d_name) || consider(watch, entry->d_name, &namespaces))
            g_hash_table_insert(watch->seen, g_strdup(entry->d_name), number);
        else
            watch->has_starting_image = true;
    }
    /* A ring removes old images, and their names may come again. */
    g_hash_table_foreach_remove(watch->seen, is_from_other_scan, number);
}

static bool is_recording(const struct rss_watch *watch)
{
    struct manifest manifest;
    return os_read_at(watch->manifest_fd, &manifest, sizeof manifest, 0) == sizeof manifest &&
           !manifest.control.is_paused && !manifest_is_past(&manifest, watch->max_size);
}

static void read_all(struct rss_watch *watch)
{
    bool is_wanted = watch->images->len > 0 && is_recording(watch);
    bool is_late = os_monotonic_ns() > watch->round_due_ns + LATE_NS;
    for (guint i = watch->images->len; i-- > 0;) {
        struct watched_image *image = &g_array_index(watch->images, struct watched_image, i);
        uint64_t bytes = is_wanted ? os_resident_bytes(image->resident_fd) : 0;
        uint64_t time_ns = os_monotonic_ns();
        /* Tested afterwards, so that the reading is not of a program that has replaced this one. */
        if (!os_file_is_locked(image->image_fd, FILE_LOCK_IN_USE)) {
            forget(watch, i);
            continue;
        }
        if (bytes)
            rss_log_add(&watch->log, &image->series, time_ns, bytes, image->was_read && !is_late);
        image->was_read = bytes > 0;
    }
}

static uint64_t processor_time_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void run_if_due(struct rss_watch *watch, void (*task)(struct rss_watch *), uint64_t *due_ns)
{
    if (os_monotonic_ns() < *due_ns)
        return;
    uint64_t before_ns = processor_time_ns();
    task(watch);
    uint64_t work_ns = processor_time_ns() - before_ns;
    *due_ns = os_monotonic_ns() + MAX(MIN_REST_NS, REST_PER_WORK * work_ns);
}

/* The two tasks have separate budgets, so that a crowd of short processes does not slow the readings of a long one. */
void rss_watch_poll(struct rss_watch *watch)
{
    run_if_due(watch, find_new_images, &watch->scan_due_ns);
    run_if_due(watch, read_all, &watch->round_due_ns);
}
