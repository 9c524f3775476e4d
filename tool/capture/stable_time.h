/* Finds the latest time at which a window of a running capture can end, such that every later read of the capture finds
 * the same samples in the window. */
#pragma once

#include "tool/capture/capture.h"

/* If no process is running, this is the capture's duration. */
uint64_t capture_stable_ns(const struct capture *capture);
