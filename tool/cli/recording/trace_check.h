/* Checks the patterns of --trace before anything is recorded. */
#pragma once

#include "os/error.h"

/* False if nothing can be patched on this machine, or if a pattern for the executable matches nothing in it. A script
 * passes, since the patterns are then for the programs that it starts. */
bool trace_check(const char *executable, const char *patterns, struct error *error);
