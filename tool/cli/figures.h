/* Shows estimates, in text and in JSON. An estimate has a ~ before it and its 95% interval after. */
#pragma once

#include "tool/capture/formatting.h"
#include "tool/report/heap_profile.h"
#include "tool/report/json.h"

typedef struct formatted figure_words(double value);

struct formatted format_estimate(struct interval interval, figure_words *words);
/* "" for an exact figure. */
struct formatted format_interval(struct interval interval, figure_words *words);
/* With a sign. */
struct formatted format_byte_change(double bytes);
struct formatted format_count_change(double count);

/* Escape codes if standard output is a terminal that wants colour, and otherwise "". */
enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW };
const char *style(enum style style);

/* Its name, cut if it is very long, its file and line, its types with their evidence, and a line break. */
void print_group(const struct group *group, enum grouping grouping);
void print_row_heading(const char *what, bool is_sampled);
/* The columns of that heading, up to the name. */
void print_row_figures(struct estimate estimate, double total_bytes, bool is_sampled);
/* The largest of the rows, and how many more there are. */
void print_rows(const struct heap_profile *profile, const struct heap *heap, enum metric metric, uint64_t top);

/* On standard output, so that they stay with the figures that they are about. */
void print_warnings(const struct diagnostics *diagnostics);

/* Sets KEY, and KEY_ci. */
void json_set_interval(json_object *object, const char *key, struct interval interval);
/* bytes, count, samples and their intervals. */
void json_set_figures(json_object *object, struct estimate estimate, uint64_t samples);
/* name, file, line, and whatever else the group has. */
void json_set_group(json_object *object, const struct group *group, enum grouping grouping);
