/* Plans the patches of --trace for one executable or library. */
#pragma once

#include "tool/patch/selection.h"

/* `file` may be a copy of the module. `library` is the path of ours. If nothing can be patched, the plan's report says
 * why. */
GBytes *planner_plan(const char *file, const struct trace_request *request, const char *library);
