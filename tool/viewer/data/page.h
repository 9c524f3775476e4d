/* Writes a capture as one self-contained HTML file. */
#pragma once

#include "tool/export/export.h"

/* Every page starts with this. */
#define PAGE_SIGNATURE "<!doctype html><!-- spall-alloc view -->"

enum { MIN_PAGE_SIZE = 256 << 10 };

/* Replays the job's one capture twice. To stay within `max_size` bytes it leaves out detail, and adds a note that says
 * so. It also gathers the capture's diagnostics, since the page shows them. */
void page_write(const struct export_job *job, uint64_t max_size);
