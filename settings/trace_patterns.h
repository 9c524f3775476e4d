/* The patterns of --trace. FUNCTION looks in the executable, and FUNCTION@MODULE in each module whose file has that
 * name, with or without its `.so` and version. Any thread; no allocation; signal-safe. */
#pragma once

#include "settings/patterns.h"

struct trace_pattern {
    struct text whole, function;
    struct text module; /* empty for the executable */
};

/* Removes the first pattern from the list. */
struct trace_pattern trace_patterns_take(struct text *list);

/* For the executable, `program` is the name by which it was started. For a library it is NULL. */
bool trace_pattern_applies(const struct trace_pattern *pattern, const char *path, const char *program);
bool trace_patterns_apply(const char *list, const char *path, const char *program);

bool parse_trace(const char *text, char (*list)[PATTERNS_SIZE], struct error *error);
