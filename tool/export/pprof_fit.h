/* Merges a heap profile's samples until it is within the default limits of Pyroscope, the strictest reader. The totals
 * stay the same, and the least detail that is enough is given up. */
#pragma once

#include "tool/export/pprof_writer.h"
#include "tool/replay/names.h"

struct pprof_row {
    double values[PPROF_VALUES];
    struct frame_cursor site;
    const char *type, *thread, *process; /* interned */
    uint64_t size;                       /* or PPROF_MIXED_SIZE */

    /* For pprof_fit's own use. */
    enum { KEEPS_STACK, KEEPS_SITE, KEEPS_NOTHING } keeps;
    double share;
};

/* Returns a writer that has the rows as samples. `max_samples` is 0 to merge nothing; the limit on size grows in step
 * with it. Appends to `merged` a description of what was merged, if anything. The rows are changed. */
struct pprof_writer *pprof_fit(GArray *rows, uint64_t max_samples, GString *merged);
