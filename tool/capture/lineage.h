/* Works out, from all of a capture's images together, how each ended and which programs went unrecorded. */
#pragma once

#include "tool/capture/capture.h"

/* The processes are in order of start, and their times are still on CLOCK_MONOTONIC. */
void lineage_trace(struct capture *capture);
