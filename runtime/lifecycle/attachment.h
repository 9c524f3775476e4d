/* Opens and closes a recording for `spall-alloc attach`. Any thread, in a critical section; no allocation. Errors call
 * the process "it". */
#pragma once

#include "settings/settings.h"

/* False if the process is being recorded. It ends a recording whose `attach` was killed. */
bool attachment_make_way(struct error *error);
bool attachment_open(const char *capture_path, const struct settings *settings, struct error *error);
/* False if the process has a recording of its own, which goes on. */
bool attachment_close(void);
