/* What the program can ask of its recording. Any thread; no allocation; not signal-safe.
 */
#pragma once

#include <stdbool.h>

/* spall_auto_init and spall_auto_quit. */
bool request_open(const char *timeline);
void request_close(void);

void request_name_process(const char *name);
bool request_snapshot(const char *name);
