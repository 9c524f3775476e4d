/* How far a capture has got: where a window can end, so that every later reading finds the same samples in it. */
#pragma once

#include "tool/capture/capture.h"

/* With no process running it is the duration. */
uint64_t capture_stable_ns(const struct capture *capture);
