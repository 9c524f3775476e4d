/* Gets a module's plan from the command, and maps its added code. The program's own code is not changed.
 * One thread at a time, in a critical section; memory from mmap only. */
#pragma once

#include "runtime/patch/patched_module.h"

/* NULL if the command cannot be run. `program` is as in trace_patterns.h. */
struct plan_header *plan_fetch(const struct module *module, const char *patterns, const char *program);

/* Sets `failure` if it fails. */
void plan_load(struct patched_module *patched);
void plan_unload(struct patched_module *patched);
