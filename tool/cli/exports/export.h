#pragma once

#include "tool/export/export.h"

/* Runs an export into the file at `path`, and saves the resolved names in each capture. Prints an error if it fails. */
bool export_to_file(struct export_job *job, void (*write)(const struct export_job *), const char *path);
