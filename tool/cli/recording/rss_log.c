#include "tool/cli/recording/rss_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "os/file.h"

enum { SIZE_SHARE = 16 };

struct rss_log rss_log_new(int folder, struct manifest *shared, const struct settings *settings)
{
    uint64_t size = (settings->ring_size ? settings->ring_size : settings->max_size) / SIZE_SHARE;
    return (struct rss_log){folder, -1, shared, settings->ring_size > 0, size / sizeof(struct rss_record), 0};
}

void rss_log_close(struct rss_log *log)
{
    if (log->fd >= 0)
        close(log->fd);
}

/* Readings must never be what takes the recording to its size limit. */
static bool charge(const struct rss_log *log, uint64_t bytes)
{
    struct manifest *manifest = log->shared;
    if (!manifest)
        return true;
    if (manifest_is_past(manifest, manifest->max_size - bytes))
        return false;
    manifest->ring.bytes_moved += bytes;
    manifest->ring.bytes_used += log->is_in_ring ? bytes : 0;
    manifest->bytes_used += bytes;
    return true;
}

static bool create_file(struct rss_log *log)
{
    struct file_preamble preamble;
    preamble_seal(&preamble, RSS_MAGIC, sizeof preamble);
    log->fd = openat(log->folder, RSS_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (log->fd >= 0 && !(os_write(log->fd, &preamble, sizeof preamble) && charge(log, sizeof preamble))) {
        unlinkat(log->folder, RSS_FILE, 0);
        close(log->fd);
        log->fd = -1;
    }
    return log->fd >= 0;
}

static bool write_record(const struct rss_log *log, struct rss_series *series)
{
    struct rss_record *record = &series->record;
    uint64_t offset = sizeof(struct file_preamble) + (series->number - 1) % log->capacity * sizeof *record;
    record->checksum = rss_record_checksum(record);
    return os_write_at(log->fd, &(struct os_bytes){record, sizeof *record}, 1, offset);
}

/* A full disk may take half a record, which would read as damage. */
static void undo_growth(const struct rss_log *log)
{
    if (ftruncate(log->fd, (off_t)(sizeof(struct file_preamble) + log->count * sizeof(struct rss_record))) == 0 &&
        log->shared)
        manifest_refund(log->shared, sizeof(struct rss_record), log->is_in_ring ? sizeof(struct rss_record) : 0);
}

void rss_log_add(struct rss_log *log, struct rss_series *series, uint64_t time_ns, uint64_t bytes, bool follows_last)
{
    struct rss_record *record = &series->record;
    if (log->fd < 0 && !create_file(log))
        return;
    record->last_ns = time_ns;
    bool is_kept = series->number && log->count - series->number < log->capacity;
    if (is_kept && follows_last && record->bytes == bytes) {
        write_record(log, series);
        return;
    }
    record->first_ns = time_ns;
    record->bytes = bytes;
    series->number = 0;
    bool grows = log->count < log->capacity;
    if (grows && !charge(log, sizeof *record))
        return;
    series->number = log->count + 1;
    if (write_record(log, series) || !grows) {
        log->count++;
    } else {
        series->number = 0;
        undo_growth(log);
    }
}
