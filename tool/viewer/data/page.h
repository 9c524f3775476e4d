/* Writes a capture as one HTML file that needs nothing else. */
#pragma once

#include "tool/export/export.h"

/* Every page starts with this. */
#define PAGE_SIGNATURE "<!doctype html><!-- spall-alloc view -->"

enum { DEFAULT_PAGE_SIZE = 32 << 20, MIN_PAGE_SIZE = 256 << 10 };

/* Replays the job's one capture twice. Past `max_size` bytes it leaves out detail, and adds a note of that to the
 * findings. Those of the capture and of its names are gathered too, since the page shows them. */
void page_write(const struct export_job *job, uint64_t max_size);
