/* Scans one recorded process for leaks. The process is stopped only while its pointers are copied, and its capture is
 * read at that same moment, so the two agree on which blocks are live. */
#pragma once

#include "tool/capture/leaks_file.h"
#include "tool/leaks/process_copy.h"

struct scan_request {
    const char *capture_path, *image_name;
    pid_t pid;
    struct exiting_thread exiting; /* if it is set, the other threads stay stopped until the scan is done */
};

/* On failure the result has only its `failure`, which calls the process "it". */
struct leak_scan *scan_process(const struct scan_request *request);
