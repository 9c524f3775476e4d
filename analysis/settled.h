/* How far a capture has got: where a window can end, so that every later reading finds the same samples in it. */
#pragma once

#include "analysis/capture.h"

/* `opened_ns` is CLOCK_MONOTONIC from before the capture was opened. With no process running it is the duration. */
uint64_t capture_settled_ns(const struct capture *capture, uint64_t opened_ns);
