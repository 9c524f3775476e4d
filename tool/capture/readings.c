#include "tool/capture/readings.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/rss_file.h"
#include "os/file.h"
#include "tool/capture/clock_map.h"
#include "tool/capture/new_file.h"

/* A reading stands for the time until the next one is due, at the latest. It takes twice that to make a gap. */
enum { HELD_NS = MAX_READING_INTERVAL_NS, GAP_NS = 2 * HELD_NS, MAX_FILLED_READINGS = 32 };

static bool is_valid(const struct rss_record *record)
{
    return record->checksum == rss_record_checksum(record) && record->first_ns <= record->last_ns &&
           record->last_ns <= MAX_CLOCK_VALUE;
}

/* Returns false if any of it is damaged. */
static bool read_records(int fd, GArray *records)
{
    struct file_preamble preamble;
    if (os_read_at(fd, &preamble, sizeof preamble, 0) != sizeof preamble ||
        preamble_check(&preamble, RSS_MAGIC, sizeof preamble) != PREAMBLE_VALID)
        return false;
    struct rss_record batch[256];
    bool is_whole = true;
    for (size_t offset = sizeof preamble, size = sizeof batch; size == sizeof batch; offset += size) {
        size = os_read_at(fd, batch, sizeof batch, offset);
        guint before = records->len;
        for (size_t i = 0; i < size / sizeof *batch; i++)
            if (is_valid(&batch[i]))
                g_array_append_val(records, batch[i]);
        is_whole &= (records->len - before) * sizeof *batch == size;
        if (records->len == before)
            break;
    }
    return is_whole;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_records(const void *first, const void *second)
{
    const struct rss_record *a = first, *b = second;
    if (a->image_start_ns != b->image_start_ns)
        return compare_numbers(a->image_start_ns, b->image_start_ns);
    return a->pid != b->pid ? compare_numbers(a->pid, b->pid) : compare_numbers(a->first_ns, b->first_ns);
}

int readings_compare(const void *first, const void *second)
{
    return compare_numbers(((const struct gauge_reading *)first)->time_ns,
                           ((const struct gauge_reading *)second)->time_ns);
}

static void add_reading(GArray *readings, uint64_t time_ns, uint64_t rss)
{
    struct gauge_reading reading = {time_ns, {rss}};
    for (int gauge = GAUGE_RSS + 1; gauge < GAUGE_KINDS; gauge++)
        reading.bytes[gauge] = GAUGE_UNKNOWN;
    g_array_append_val(readings, reading);
}

/* A record has the times of only its first and last readings. Some of those between are restored, so that a time window
 * has a reading, and so that a brief change which the process itself saw is not drawn as lasting. */
static void fill(GArray *readings, struct period period, uint64_t rss)
{
    uint64_t step = MAX(HELD_NS, (period.to_ns - period.from_ns) / MAX_FILLED_READINGS);
    for (uint64_t time_ns = period.from_ns + HELD_NS; time_ns + HELD_NS / 2 < period.to_ns; time_ns += step)
        add_reading(readings, time_ns, rss);
}

/* The first `own_count` readings are the process's own. `*next_own` moves on through them from record to record. */
static void add_record(struct process *process, const struct rss_record *record, guint own_count, guint *next_own)
{
    /* After an exec or an exit, the pid's memory is no longer this image's. */
    bool has_known_end =
        process->file.header.stop_reason != STOP_NONE ||
        (process->ending != ENDING_UNKNOWN && process->ending != ENDING_RUNNING && process->ending != ENDING_SNAPSHOT);
    struct period period = {MAX(record->first_ns, MAX(process->start_ns, process->cut.end.ns)),
                            has_known_end ? MIN(record->last_ns, process->end_ns - 1) : record->last_ns};
    if (period.from_ns > period.to_ns)
        return;
    g_array_append_val(process->watched, period);
    process->end_ns = MAX(process->end_ns, period.to_ns);
    uint64_t from_ns = period.from_ns;
    add_reading(process->readings, from_ns, record->bytes);
    for (; *next_own < own_count; ++*next_own) {
        uint64_t own_ns = g_array_index(process->readings, struct gauge_reading, *next_own).time_ns;
        if (own_ns > period.to_ns)
            break;
        if (own_ns > from_ns)
            fill(process->readings, (struct period){from_ns, own_ns}, record->bytes);
        from_ns = MAX(from_ns, own_ns);
    }
    fill(process->readings, (struct period){from_ns, period.to_ns}, record->bytes);
    if (period.to_ns > period.from_ns && period.to_ns == record->last_ns)
        add_reading(process->readings, period.to_ns, record->bytes);
}

static void add_records(struct process *process, const GArray *records)
{
    const struct image_header *header = &process->file.header;
    const struct rss_record *all = (const void *)records->data;
    const struct rss_record key = {.image_start_ns = header->start.ns, .pid = header->pid};
    guint first = 0;
    for (guint end = records->len; first < end;) {
        guint middle = first + (end - first) / 2;
        if (compare_records(&all[middle], &key) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    guint own_count = process->readings->len, next_own = 0;
    for (guint i = first; i < records->len && all[i].image_start_ns == key.image_start_ns && all[i].pid == key.pid; i++)
        add_record(process, &all[i], own_count, &next_own);
    if (process->readings->len > own_count)
        g_array_sort(process->readings, readings_compare);
}

void readings_add_outside(struct capture *capture)
{
    int fd = openat(capture->directory_fd, RSS_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_whole = fd < 0 ? errno == ENOENT : read_records(fd, capture->rss_records);
    if (fd >= 0)
        close(fd);
    /* While `run` writes, a record may be caught half written. */
    capture->has_damaged_rss = !is_whole && !capture->is_live;
    g_array_sort(capture->rss_records, compare_records);
    EACH_POINTER (struct process, process, capture->processes) {
        process->last_written_ns = capture_time(capture, process->end_ns);
        add_records(process, capture->rss_records);
        for (guint i = 0; i < process->watched->len; i++) {
            struct period *period = &g_array_index(process->watched, struct period, i);
            *period = (struct period){capture_time(capture, period->from_ns), capture_time(capture, period->to_ns)};
        }
    }
}

bool readings_copy_outside(const struct capture *capture, const char *folder)
{
    const GArray *records = capture->rss_records;
    if (records->len == 0)
        return true;
    g_autofree char *path = g_build_filename(folder, RSS_FILE, NULL);
    struct file_preamble preamble;
    preamble_seal(&preamble, RSS_MAGIC, sizeof preamble);
    int fd = new_file_open(AT_FDCWD, path);
    if (fd < 0)
        return false;
    bool is_written = os_write(fd, &preamble, sizeof preamble) &&
                      os_write(fd, records->data, records->len * sizeof(struct rss_record));
    return new_file_close(fd, is_written ? 0 : errno);
}

static uint64_t last_moment(const struct process *process)
{
    return process->ending == ENDING_RUNNING ? capture_duration(process->capture) : process->end_ns;
}

GArray *readings_find_gaps(const struct process *process, enum gauge gauge)
{
    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(struct period));
    const struct gauge_reading *readings = (const void *)process->readings->data;
    const struct period *watched = (const void *)process->watched->data;
    guint watched_count = gauge == GAUGE_RSS ? process->watched->len : 0;
    uint64_t known_ns = 0;
    bool has_reading = false;
    for (guint i = 0, next = 0; i <= process->readings->len; i++) {
        if (i < process->readings->len && readings[i].bytes[gauge] == GAUGE_UNKNOWN)
            continue;
        uint64_t time_ns = i < process->readings->len ? readings[i].time_ns : has_reading ? last_moment(process) : 0;
        for (; next < watched_count && watched[next].from_ns <= known_ns; next++)
            known_ns = MAX(known_ns, watched[next].to_ns);
        if (has_reading && time_ns > known_ns + GAP_NS)
            g_array_append_val(gaps, ((struct period){known_ns + HELD_NS, time_ns}));
        known_ns = MAX(known_ns, time_ns);
        has_reading = true;
    }
    return gaps;
}
