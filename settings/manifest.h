/* Puts the settings into the manifest of a new capture. Any thread; no allocation; not signal-safe. */
#pragma once

#include "settings/settings.h"

/* Fills in the manifest of a recording that starts now. */
void manifest_describe(struct manifest *manifest, const struct settings *settings, const char *program, uint32_t pid);
/* Lets a child process tell whether its output pattern is the one that the capture was made with. */
uint64_t manifest_output_hash(const struct settings *settings);
