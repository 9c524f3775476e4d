/* The rate `auto`: every allocation while that is cheap, and otherwise as many as take about 1% of the time and
 * fit the capture.
 * docs/sampling.md explains it. Any thread; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"

/* A thread reports after about this many allocations, so that the rate can get finer again while nothing is sampled. */
enum { AUTO_RATE_REPORT_CALLS = 128 };

/* The epoch changes whenever this does. */
struct rate auto_rate_now(void);

/* What a thread has done since its last report. */
struct auto_rate_report {
    uint32_t calls, samples;
    uint32_t new_threads;   /* 1 if these include its first sample */
    uint64_t frames, bytes; /* of the samples */
    uint64_t record_bytes;
};

void auto_rate_take_report(struct auto_rate_report report);
