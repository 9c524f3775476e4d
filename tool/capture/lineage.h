/* Works out, from all of a capture's images together, how each ended and which programs went unrecorded. */
#pragma once

#include "tool/capture/capture.h"

/* The processes must be sorted by start, with their times still on CLOCK_MONOTONIC. */
void lineage_trace(struct capture *capture);
