/* Shows what leak scans found, for the commands that read a capture. */
#pragma once

#include "tool/cli/figures.h"
#include "tool/report/diagnostics.h"

/* Which process has no result and why, as a new string. There must be one. */
char *describe_unscanned(const struct scan_overview *overview);

/* For a query that needs a scan. Prints an error and returns false if the capture has none; otherwise adds a diagnostic
 * for whatever limits the result. */
bool require_leak_scan(const struct capture *capture, struct diagnostics *diagnostics);

/* Prints how much of the total is lost directly and how much indirectly, unless it is all the first. */
void print_kinds_of_loss(const struct heap_profile *profile);
/* Sets `leak_scan`, and `directly` and `indirectly` in it. */
void json_set_leak_scan(json_object *object, const struct heap_profile *profile);

/* The chains of types of a row under --by holder, or the two kinds of loss of a row of lost blocks. The first function
 * ends the row's line. */
void print_row_chains(const struct row *row, enum grouping grouping);
void json_set_row_chains(json_object *object, const struct row *row, enum grouping grouping);
