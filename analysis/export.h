/* The exports. Each replays the capture, writes to the output, and adds what it had to leave out to the findings. */
#pragma once

#include "analysis/findings.h"
#include "format/output.h"

struct export_job {
    struct capture *capture;
    struct names *names;
    struct findings *findings; /* the export gathers the capture's own into these too */
    struct output *output;
    uint64_t max_spall_size;
};

void export_spall(const struct export_job *job);
void export_chrome(const struct export_job *job);
