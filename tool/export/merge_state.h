/* State shared by merge.c, which matches a file with a capture, and merge_play.c. */
#pragma once

#include "tool/export/foreign_clock.h"
#include "tool/export/merge.h"

struct merge {
    GMappedFile *mapping;
    struct spall_file file;
    struct capture *capture;
    struct names *names;
    struct foreign_clock clock;     /* its `process` is the one in the capture that wrote the file */
    struct recorded_module program; /* symbolizes a native file's addresses if there is no capture */

    GHashTable *processes;            /* placeholders, by the file's pid */
    GPtrArray *threads;               /* placeholders; the file's rows come first */
    struct recorded_thread **targets; /* by the index of a thread of the capture: where its allocations go, or NULL */
};
