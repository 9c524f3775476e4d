/* What merge.c, which matches a file with a capture, shares with merge_play.c. */
#pragma once

#include "tool/export/foreign_clock.h"
#include "tool/export/merge.h"

struct merge {
    GMappedFile *mapping;
    struct spall_file file;
    struct capture *capture;
    struct names *names;
    struct foreign_clock clock;     /* its process is the capture's one that wrote the file */
    struct recorded_module program; /* to name a native file's addresses by, if there is no capture */

    GHashTable *processes;            /* stand-ins, by the file's pid */
    GPtrArray *threads;               /* stand-ins; the first are the file's rows */
    struct recorded_thread **targets; /* by the index of a thread of the capture: where its allocations go, or NULL */
};
