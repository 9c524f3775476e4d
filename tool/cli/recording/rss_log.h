/* Writes the capture's file of the RSS readings that `run` takes. Once the file has used up its share of the size limit
 * or of the ring, new records overwrite the oldest. */
#pragma once

#include "format/rss_file.h"
#include "settings/settings.h"

struct rss_log {
    int folder;
    int fd;                  /* -1 until the first record */
    struct manifest *shared; /* where the file's size is counted, or NULL */
    bool is_in_ring;
    uint64_t capacity, count; /* of records: that fit in the file, and that have ever been started */
};

/* One image's newest record. Set the image's start and pid in it, and leave the rest zero. */
struct rss_series {
    struct rss_record record;
    uint64_t number; /* of the record, from 1 */
};

struct rss_log rss_log_new(int folder, struct manifest *shared, const struct settings *settings);
void rss_log_close(struct rss_log *log);

/* `follows_last` is false if readings have been missed since the series' last. A reading that cannot be written is left
 * out, and readers then see a gap. */
void rss_log_add(struct rss_log *log, struct rss_series *series, uint64_t time_ns, uint64_t bytes, bool follows_last);
