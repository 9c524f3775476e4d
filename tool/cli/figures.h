/* Prints estimates, as text and as JSON. In text, an estimate has a ~ before it and its 95% interval after it. */
#pragma once

#include "tool/capture/formatting.h"
#include "tool/report/heap_profile.h"
#include "tool/report/json.h"

typedef struct formatted number_formatter(double value);

struct formatted format_estimate(struct interval interval, number_formatter *format);
/* Returns "" for an exact figure. */
struct formatted format_interval(struct interval interval, number_formatter *format);
/* These put a + before a positive change. */
struct formatted format_byte_change(double bytes);
struct formatted format_count_change(double count);

/* style returns an escape code if standard output is a terminal and colour is not turned off, and otherwise "". */
enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW };
const char *style(enum style style);

/* Announce a table's rows before printing any, so that their shortened names keep what tells them apart. */
void expect_name(const char *name);
void expect_group(const struct group *group);
void print_name(const char *name);

/* Prints the group's name (shortened if very long), its file and line, its types with their evidence, and a newline. */
void print_group(const struct group *group, enum grouping grouping);
/* The same, with only the types of the row's blocks, and each one's share of its bytes if there are several. */
void print_row_group(const struct row *row, enum grouping grouping);
void print_row_heading(const char *what, bool is_sampled);
/* Prints a row's numeric columns, aligned with that heading. */
void print_row_figures(struct estimate estimate, double total_bytes, bool is_sampled);
/* Prints the `top` largest rows, and how many more there are. */
void print_rows(const struct heap_profile *profile, const struct heap *heap, enum metric metric, enum sort_order order,
                uint64_t top);
/* Prints what --ignore and the suppressions left out of a metric, if anything. */
void print_ignored(const struct heap_profile *profile, enum metric metric);

/* Prints to standard output, so that the warnings stay with the figures when the output is redirected. */
void print_warnings(const struct diagnostics *diagnostics);

/* The same for a command that shows these figures (enum figure). It adds the notes that bear on them. */
void print_diagnostics(const struct diagnostics *diagnostics, unsigned figures);

/* Sets KEY, and KEY_ci. */
void json_set_interval(json_object *object, const char *key, struct interval interval);
/* Sets bytes, count, their intervals, and samples. */
void json_set_figures(json_object *object, struct estimate estimate, uint64_t samples);
/* Sets `ignored`, with a row for each rule that left something out of the metric. */
void json_set_ignored(json_object *object, const struct heap_profile *profile, enum metric metric);
/* Sets name, file, line and path, and size, types and stack where the group has them. */
void json_set_group(json_object *object, const struct group *group, enum grouping grouping);
/* The same, with only the types of the row's blocks, and each one's bytes, count and samples. */
void json_set_row_group(json_object *object, const struct row *row, enum grouping grouping);
