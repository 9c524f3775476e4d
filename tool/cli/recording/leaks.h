/* The commands that scan for leaks, and the lines that sum up a scan. */
#pragma once

#include "tool/cli/cli.h"

/* Scans each running process of a capture, and saves the results in it. It says why a process could not be scanned, and
 * fails if none could. */
bool leaks_scan_running(const char *capture_path, struct error *error);

/* Says what the capture's scans found, if it has any. This replays it if something is lost. */
void leaks_print_summary(struct capture *capture, struct names *names);
