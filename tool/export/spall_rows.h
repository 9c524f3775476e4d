/* The part of a .spall that is not spans or marks: its header, and its rows with their names and buffers. */
#pragma once

#include "tool/export/lanes.h"
#include "tool/export/spall_writer.h"
#include "tool/export/timeline.h"
#include "tool/report/diagnostics.h"

struct spall_rows {
    struct lanes lanes;
    uint64_t room;              /* the bytes of the limit that are left for spans and marks */
    struct spall_lane *writers; /* by lane */

    bool is_native;
    const char *program; /* for the native header */
    uint64_t program_address;
    uint32_t max_lanes;
    uint64_t full_overhead;       /* with as many lanes as the viewers take */
    uint32_t *unfinished_threads; /* by lane */
};

/* Call after the timeline has been played. If `event_bytes` would not fit, the rows get at most half of `limit`. */
void spall_rows_assign(struct spall_rows *rows, const struct timeline *timeline, bool is_native, uint64_t limit,
                       uint64_t event_bytes);
/* The least limit that leaves this much room. */
uint64_t spall_rows_limit_for(const struct spall_rows *rows, uint64_t room);

enum { MAX_REMARK_LENGTH = 48 };

/* Writes the header and the names, with `remark` after the name of each process, and makes the writers. */
void spall_rows_start(struct spall_rows *rows, struct output *output, const char *remark);
void spall_rows_end_thread(struct spall_rows *rows, const struct recorded_thread *thread);

void spall_rows_add_diagnostics(const struct spall_rows *rows, struct diagnostics *diagnostics);
void spall_rows_clear(struct spall_rows *rows);
