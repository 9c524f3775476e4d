/* `calls --slowest`. */
#pragma once

#include "tool/cli/query_context.h"

/* Returns the exit status. */
int calls_show_slowest(struct query_context *context, const char *pattern, bool is_json);
