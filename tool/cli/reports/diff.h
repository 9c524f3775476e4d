#pragma once

#include "tool/cli/query_context.h"
#include "tool/report/comparison.h"
#include "tool/report/json.h"

typedef bool change_filter(const struct change *change);

/* Prints a table of up to `top` of the changes that `is_wanted` accepts. Returns how many it printed. */
guint print_changes(const GArray *changes, enum grouping grouping, bool is_sampled, uint64_t top,
                    change_filter *is_wanted);
/* Appends the same changes to a JSON array. */
void json_add_changes(json_object *array, const GArray *changes, enum grouping grouping, uint64_t top,
                      change_filter *is_wanted);

/* Runs `diff --calls` on the context's two captures. Returns the exit status. */
int diff_calls(const struct invocation *invocation, struct query_context *context);
