/* Plays another tool's .spall file as a timeline, and adds the allocations from a capture of the same run. */
#pragma once

#include "tool/export/timeline.h"
#include "tool/report/diagnostics.h"

/* `capture` may be NULL, to play the file alone. `clock_name` is one of clock_kind_names, or NULL to detect the clock.
 * Returns NULL and sets the error if the file cannot be read or does not match the capture. */
struct merge *merge_open(const char *path, struct capture *capture, const char *clock_name, struct names *names,
                         struct diagnostics *diagnostics, struct error *error);
void merge_close(struct merge *merge);

/* The file's threads, and then the capture's threads that match none of them. */
GPtrArray *merge_threads(const struct merge *merge);

void merge_play(struct merge *merge, const struct timeline_visitor *visitor);
