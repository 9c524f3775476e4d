/* Names the addresses of a capture while it is still being recorded. Reading debug information is most of a small
 * export, and this leaves little of it for the end. The results only fill the caches of a struct names. */
#pragma once

#include "tool/replay/names.h"

struct early_names *early_names_new(const char *capture_path);

/* Replays a bounded part of what has been recorded since the last call, and names it. Returns the nanoseconds of
 * processor time that it took to open the capture, which every call spends anew. */
uint64_t early_names_update(struct early_names *early);
/* An estimate from the updates so far. */
uint64_t early_names_timeline_size(const struct early_names *early);

/* Frees `early`. Returns NULL if an export could now find other names: a binary was missing, or has changed. */
struct names *early_names_finish(struct early_names *early);
