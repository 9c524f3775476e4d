#pragma once

#include "tool/report/comparison.h"

/* Prints a table of up to `top` of the changes that `is_wanted` accepts. Returns how many it printed. */
guint print_changes(const GArray *changes, enum grouping grouping, bool is_sampled, uint64_t top,
                    bool (*is_wanted)(const struct change *));
