/* The export and the summary at the end of a recording, for `run`, a linked program or a snapshot. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct names;

/* Writes the timeline, unless `timeline` is NULL. Prints a summary and suggests a next command. False on failure. */
bool export_and_summarize(const char *capture_path, const char *timeline, uint64_t max_spall_size);
/* The same, with names that are partly known already. Frees them. */
bool export_and_summarize_with(struct names *names, const char *capture_path, const char *timeline,
                               uint64_t max_spall_size);
/* The same, but prints only errors. */
bool export_quietly(const char *capture_path, const char *timeline, uint64_t max_spall_size);

/* A path as a user would type it here: relative if it is under the current folder, and quoted if need be. */
char *summary_shell_path(const char *path);
